#pragma once

#include "plugin/queue/wait_queue.hpp"
#include "plugin/schedule/access.hpp"
#include "plugin/schedule/reporter.hpp"

namespace allot::plugin {

/// Takes resources back: on a release, at a deadline, or with their owner. Nothing on which a job
/// step runs comes free until its ranks have been told to stop, and have ended.
class Endings {
public:
    Endings(Planning& planning, JobSteps& steps, WaitQueue& queue, Retries& retries,
            const Access& access, Reporter& reporter)
        : ledger_(planning.ledger), settings_(planning.settings), waiters_(planning.waiters),
          steps_(steps), queue_(queue), retries_(retries), access_(access), reporter_(reporter),
          now_(planning.now) {}

    /// Of the allocation `pending.number`. It is answered when it is done. Throws InputError if the
    /// allocation has no such part.
    void release(PendingRequest& pending);
    /// Releases nodes in their holder's name, and tells it. If they `are_gone`, nothing waits for
    /// the ranks on them.
    void take_nodes(Number number, const std::vector<std::string>& nodes, const std::string& reason,
                    bool are_gone);
    /// The allocation expires now, and is free after the grace period.
    void preempt(Number number, Number for_request);
    /// Warns, expires or ends the allocation, whichever is next.
    void sound_alarm(Number number);
    /// Ends the ephemeral allocations of a namespace that has gone.
    void end_with(const std::string& nspace);

    /// No ranks means all. A step that does not exist has ended already.
    void end_ranks(StepNumber step, const IdSet& ranks, bool may_release = true);
    /// A code other than 0 keeps its allocation from succeeding. `text` is its runner's account of
    /// how it ended, for the status query.
    void note_outcome(const JobStep& step, std::int64_t exit_code, const std::string& text);
    /// Their runner has gone without saying how they ended.
    void lose_ranks(const std::vector<JobSteps::Ranks>& lost);
    /// Ranks from before a restart keep their slots until then, with or without a runner.
    Time unclaimed_until() const { return unclaimed_until_; }
    void end_unclaimed_ranks();
    /// Tells the ranks to stop that run on what is being taken back, unless they have been told.
    void repeat_stops(Number number);

    /// All that an elastic allocation has given back so far, whatever it has gained since.
    std::int64_t nodes_given_back(Number number) const;

    /// The ledger has been rebuilt.
    void adopt_ledger();
    void refuse_deferred(const Refusal& refusal);

private:
    struct Outcome {
        History::Fate fate;
        std::string status;
    };

    Holding left_by(const PendingRequest& release) const;
    bool stop_ranks_outside(const Terms& terms, const Holding& kept);
    void end_when_idle(Number number, const Outcome& outcome);
    void end(Number number, const Outcome& outcome);
    void expire(Terms terms);
    void resume(Number number);
    void drop_requests_on(Number number, std::string_view fate);
    void log(const std::string& line);

    Ledger& ledger_;
    const Settings& settings_;
    const Waiters& waiters_;
    JobSteps& steps_;
    WaitQueue& queue_;
    Retries& retries_;
    const Access& access_;
    Reporter& reporter_;
    const Time& now_;
    /// Allocations that are over, and releases that are due, once their ranks have ended.
    std::map<Number, Outcome> ending_;
    std::map<Number, std::vector<PendingRequest>> deferred_;
    std::map<Number, std::int64_t> nodes_given_back_;
    std::map<Number, std::string> step_outcomes_; ///< of the last step, or the last that failed
    Time unclaimed_until_ = never;
};

} // namespace allot::plugin
