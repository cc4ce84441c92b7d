#pragma once

#include "tools/dispatch/run.hpp"
#include "tools/dispatch/step_grants.hpp"

namespace allot::dispatch {

class SubmittedTask;

/// Where a task gets its slots. Each call is answered through the task, now or later.
class SlotSource {
public:
    SlotSource() = default;
    SlotSource(const SlotSource&) = delete;
    SlotSource& operator=(const SlotSource&) = delete;
    virtual ~SlotSource() = default;

    /// With `run_on` or `refuse`.
    virtual void request(SubmittedTask& task) = 0;
    /// Ends that wait, with `refuse`; but the slots may come first.
    virtual void withdraw(SubmittedTask& task) = 0;
    /// A node of its slots cannot run it. It is answered as `request` is, or with `finish`.
    virtual void exchange(SubmittedTask& task, const std::string& node, const std::string& why) = 0;
    /// With `finish`.
    virtual void give_back(SubmittedTask& task, wire::Finished outcome) = 0;
    virtual void give_back_ranks(const IdSet& /*ranks*/) {}
    virtual bool can_avoid(const std::string& node) const = 0;
};

/// A task from its submission until its submitter has been told how it ended.
class SubmittedTask {
public:
    /// `on_done` gets the last message for the submitter, and destroys it.
    SubmittedTask(RunTable& runs, Submitter& submitter, wire::Submit order,
                  std::shared_ptr<SlotSource> source, std::function<void(wire::Message)> on_done)
        : runs_(runs), submitter_(submitter), order_(std::move(order)), source_(std::move(source)),
          on_done_(std::move(on_done)) {}

    // Each of these may destroy it.

    void begin() { source()->request(*this); }
    void take(wire::Message& message);
    /// No `ranks` means all.
    void stop(events::Seconds grace, const std::string& reason, const IdSet& ranks = {});

    void run_on(const std::string& allocation, std::span<const ranks::Rank> slots);
    void refuse(wire::Refused refused);
    void finish(wire::Finished outcome);

    const wire::Submit& order() const { return order_; }
    bool is_given_up() const { return given_up_.has_value(); }
    Clock::time_point submitted() const { return submitted_; }
    bool is_running() const { return run_ && run_->has_started(); }

private:
    /// A copy, since the source may be in the middle of a call when this task is destroyed.
    std::shared_ptr<SlotSource> source() const { return source_; }
    void end_run(wire::Finished outcome);
    void move_from(std::string node, std::string why);
    void describe(wire::Finished& outcome);
    wire::TaskRecord new_record() const;
    void conclude(wire::Message last);

    RunTable& runs_;
    Submitter& submitter_;
    const wire::Submit order_;
    const std::shared_ptr<SlotSource> source_;
    const std::function<void(wire::Message)> on_done_;
    const Clock::time_point submitted_ = Clock::now();
    std::vector<wire::UsedSlot> slots_;
    double start_ = 0; ///< in seconds since 1970; 0 until it has started
    std::unique_ptr<TaskRun> run_;
    bool is_waiting_ = true;
    bool is_announced_ = false;           ///< its submitter takes it to be running
    std::optional<std::string> given_up_; ///< why its submitter no longer wants it started
};

/// The outcome of a task that no node could be found for.
wire::Finished unstarted_for_want_of(const std::string& node, const std::string& why);

} // namespace allot::dispatch
