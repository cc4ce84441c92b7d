#pragma once

#include "tools/dispatch/submitted_task.hpp"

namespace allot::dispatch {

/// The grants on which one submitter's like calls reuse their processes. A process lives exactly as
/// long as its grant, so calls cost the scheduler nothing, and a few requests stand for all that
/// wait. A grant is given up when another request has waited longer than the next call has.
class CallPool final : public SlotSource, public std::enable_shared_from_this<CallPool> {
public:
    /// `model` is any of its calls. `on_empty` says that it has no grant and no request left.
    CallPool(RunTable& runs, StepGrants& grants, Submitter& submitter, const wire::Submit& model,
             std::function<void()> on_empty);

    void request(SubmittedTask& task) override;
    void withdraw(SubmittedTask& task) override;
    void exchange(SubmittedTask& task, const std::string& node, const std::string& why) override;
    void give_back(SubmittedTask& task, wire::Finished outcome) override;
    bool can_avoid(const std::string& node) const override { return grants_.is_set_aside(node); }

    /// Ends each process as soon as it is idle.
    void close();
    bool is_empty() const { return held_.empty() && requests_.empty() && endings_ == 0; }

private:
    /// A grant, and the process on it.
    struct Grant {
        std::uint64_t number = 0; ///< in the order in which they came
        HeldStep* step = nullptr;
        SubmittedTask* call = nullptr;
        Clock::time_point granted = Clock::now();
        Clock::time_point idle_since = granted;
        bool must_end = false;
        std::unique_ptr<TaskRun> ending;
    };

    void advance();
    void adjust_requests();
    void ask();
    void cancel(std::uint64_t request);
    void take_grant(HeldStep& step, bool is_wanted);
    void take_refusal(const wire::Refused& refused);
    Grant& vacate(const SubmittedTask& task);
    void end_process(Grant& grant);
    void release(Grant& grant);
    void look_at_queue();
    void yield_to(const std::string& listing);

    RunTable& runs_;
    StepGrants& grants_;
    Submitter& submitter_;
    wire::Submit model_; ///< with the mode that ends a process
    const std::function<void()> on_empty_;
    std::map<wire::TaskId, SubmittedTask*> waiting_; ///< which is their order of submission
    std::map<std::uint64_t, Grant> held_;            ///< by number
    std::set<std::uint64_t> idle_; ///< those that have no call, and are not being ended
    std::unordered_map<const SubmittedTask*, Grant*> by_call_;
    std::uint64_t last_grant_ = 0;
    std::set<std::uint64_t> requests_;  ///< that have no answer
    std::set<std::uint64_t> cancelled_; ///< among those
    std::uint64_t last_request_ = 0;
    std::set<std::string> excluded_;
    int endings_ = 0; ///< steps whose end the scheduler has yet to confirm
    bool is_closed_ = false;
    events::Alarm advance_;
    events::Alarm look_;
};

} // namespace allot::dispatch
