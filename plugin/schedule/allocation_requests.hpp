#pragma once

#include "plugin/schedule/reclaimer.hpp"
#include "plugin/schedule/step_requests.hpp"

namespace allot::plugin {

/// The directives that make, change and end allocations. Each checks its request, and hands it to
/// the queue or to Endings. Each throws Refusal or InputError.
class AllocationRequests {
public:
    AllocationRequests(Planning& planning, WaitQueue& queue, Access& access, Endings& endings,
                       StepRequests& step_requests, Elastic& elastic, Reclaimer& reclaimer,
                       Reporter& reporter)
        : ledger_(planning.ledger), rules_(planning.rules), waiters_(planning.waiters),
          queue_(queue), access_(access), endings_(endings), step_requests_(step_requests),
          elastic_(elastic), reclaimer_(reclaimer), reporter_(reporter) {}

    void create(PendingRequest& pending);
    void extend(PendingRequest& pending);
    void release(PendingRequest& pending);
    void reacquire(PendingRequest& pending);
    void cancel(PendingRequest& pending);

private:
    void set_range(const PendingRequest& pending, Terms terms);
    void find_awaited(PendingRequest& pending) const;
    bool release_launch_cores(PendingRequest& pending);

    Ledger& ledger_;
    const Rules& rules_;
    const Waiters& waiters_;
    WaitQueue& queue_;
    Access& access_;
    Endings& endings_;
    StepRequests& step_requests_;
    Elastic& elastic_;
    Reclaimer& reclaimer_;
    Reporter& reporter_;
};

} // namespace allot::plugin
