#pragma once

#include "tools/dispatch/outcome.hpp"
#include "tools/dispatch/run_table.hpp"
#include "tools/mpi/launcher.hpp"
#include "tools/ranks/rank.hpp"

namespace allot::dispatch {

/// Whoever submits tasks: `allot exec`, an executor, `allot agent` or a spawn.
struct Submitter {
    std::uint64_t id = 0;
    std::string nspace;
    wire::Enrol inherited;
    std::function<void(const wire::Message&)> send;
    std::string spawner; ///< the namespace whose allocations it may use, if not by their whole id
    std::set<wire::PeerId> keepers; ///< the workers that may keep programs for its calls
};

/// One try at running a task on some slots, from the wait for their workers until every process has
/// gone. Each rank is not started, running or ended, and only its worker can say that it has ended.
class TaskRun {
public:
    struct Callbacks {
        /// Whether to give up on a node that is silent, rather than wait for it.
        std::function<bool(const std::string& node)> can_avoid;
        std::function<void(wire::Started)> on_start;
        /// Some ranks have gone, while others run on.
        std::function<void(const IdSet& ranks)> on_ranks_ended;
        // One of these two is the last call, and may destroy the run.
        std::function<void(wire::Finished)> on_end;
        /// It is certain that no rank has started.
        std::function<void(const std::string& node, const std::string& why)> on_node_unusable;
    };

    /// `submitter` and `task` must outlive it. Throws std::runtime_error if it cannot be run so.
    TaskRun(RunTable& table, Submitter& submitter, const wire::Submit& task, std::string allocation,
            std::span<const ranks::Rank> slots, Callbacks callbacks);
    TaskRun(const TaskRun&) = delete;
    TaskRun& operator=(const TaskRun&) = delete;
    ~TaskRun();

    // Each of these may end the run.

    void begin();
    /// No `ranks` means all. With no `reason`, their ends follow from a failure, and do not count.
    void stop(events::Seconds grace, const std::string& reason, const IdSet& ranks = {});
    void take_from_submitter(wire::Message& message);

    bool has_started() const { return has_started_; }

private:
    friend class RunTable;

    /// A rank or, after those, their launcher, unless they are spawned.
    struct Member {
        enum class State : std::uint8_t { not_started, running, ended };

        std::string node;
        State state = State::not_started;
        wire::PeerId peer = 0;
        std::optional<std::string> stop_reason;
        bool others_ran_on = false; ///< when it was told to stop
    };

    void plan_launcher(process::Words launcher);
    void note_change(const WorkerNode& node);
    void note_loss(const WorkerNode& node);
    bool is_giving_way(const WorkerNode& node) const;
    void start();
    wire::StartRanks order_for(std::vector<wire::RankSlot> slots) const;
    void attach(wire::PeerId peer, wire::RankNumber rank);
    void forward(wire::Message& message);
    void end_member(const wire::RankEnded& ended);
    void judge(const Member& member, const wire::RankEnded& ended);
    void end_launcher(const wire::RankEnded& ended);
    void mark_ended(wire::RankNumber rank);
    void tell_to_stop(events::Seconds grace, const std::string& reason, const IdSet& ranks);
    void conclude();
    Member* running(wire::RankNumber rank);
    wire::RankNumber size() const { return std::ssize(slots_); }

    RunTable& table_;
    wire::Router& router_;
    Submitter& submitter_;
    const wire::Submit& task_;
    const wire::TaskId id_;
    const std::string allocation_;
    const Callbacks callbacks_;
    std::vector<wire::RankSlot> slots_;
    std::vector<Member> members_;
    std::optional<mpi::LauncherCommand> launcher_;
    std::set<std::string> awaited_; ///< by key_of_node
    wire::RankNumber ranks_left_;
    IdSet just_ended_;
    bool has_started_ = false;
    bool may_have_run_ = false;
    std::optional<std::pair<std::string, std::string>> refusal_; ///< a node, and why
    bool is_winding_up_ = false;
    std::optional<events::Alarm> launcher_overdue_;
    OutcomeOfRun outcome_;
};

} // namespace allot::dispatch
