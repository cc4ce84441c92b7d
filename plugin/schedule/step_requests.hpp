#pragma once

#include "plugin/schedule/endings.hpp"

namespace allot::plugin {

/// The directives that start and end job steps. Each throws Refusal, and none waits.
class StepRequests {
public:
    StepRequests(const Ledger& ledger, JobSteps& steps, const Access& access, Endings& endings,
                 Reporter& reporter, const Time& now)
        : ledger_(ledger), steps_(steps), access_(access), endings_(endings), reporter_(reporter),
          now_(now) {}

    void start(PendingRequest& pending);
    void end(PendingRequest& pending);
    /// Gives a new request the place in the queue of the step that it names, if it names one.
    void requeue(PendingRequest& pending);
    /// Null if the step that the request names has ended. Only its own user may name a step.
    const JobStep* step_for(const PendingRequest& pending) const;

private:
    std::vector<const Allocation*> with_slots_of(const Requester& who) const;
    void take_over(PendingRequest& pending);

    const Ledger& ledger_;
    JobSteps& steps_;
    const Access& access_;
    Endings& endings_;
    Reporter& reporter_;
    const Time& now_;
};

} // namespace allot::plugin
