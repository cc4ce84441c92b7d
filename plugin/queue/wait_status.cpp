#include "plugin/queue/wait_status.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {

const WaitReason& WaitStatus::reason_of(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    const std::uint64_t version = planning_.ledger.calendar().version();
    const bool is_timed =
        waiter.reason.cause == WaitCause::begin || waiter.reason.cause == WaitCause::dependency;
    if (!waiter.is_hard && waiter.standing != Standing::unfit &&
        (std::exchange(waiter.reason_version, version) != version || is_timed))
        waiters_.set_reason(waiter, planning_.diagnosis.present_reason(waiter));
    return waiter.reason;
}

std::string WaitStatus::describe_wait(Ticket ticket, const WaitReason& reason) const {
    const std::string progress = planning_.provider ? planning_.provider->progress(ticket) : "";
    return describe(reason, planning_.now) + (progress.empty() ? "" : "; " + progress);
}

Time WaitStatus::start_of(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    if (Guarantee* guarantee = guarantees_.find(waiter))
        planning_.planner.bring_forward(*guarantee, false);
    const Guarantee* guarantee = guarantees_.find(waiter);
    return guarantee ? std::max(guarantee->start(), planning_.now) : forecast_.start_of(waiter);
}

Time WaitStatus::guaranteed_start(const PendingRequest& waiter) const {
    const Guarantee* guarantee = guarantees_.find(waiter);
    return guarantee ? guarantee->start() : never;
}

void WaitStatus::tell_watcher(Ticket ticket) {
    const PendingRequest* waiter = waiters_.find(ticket);
    if (!waiter || !waiter->request.watch)
        return;
    const std::string reason = describe_wait(ticket, reason_of(ticket));
    decisions_.update_watcher(*waiter, reason, guaranteed_start(*waiter));
}

void WaitStatus::tell_watchers() {
    for (const Ticket ticket : guarantees_.take_changed())
        tell_watcher(ticket);
}

} // namespace allot::plugin
