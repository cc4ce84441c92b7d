#pragma once

#include "plugin/queue/decisions.hpp"
#include "plugin/queue/forecast.hpp"
#include "plugin/queue/planning.hpp"

namespace allot::plugin {

/// Says why a request waits and when it will start, to those who ask and to those who watch.
class WaitStatus {
public:
    WaitStatus(Planning& planning, Decisions& decisions)
        : planning_(planning), waiters_(planning.waiters), guarantees_(planning.guarantees),
          decisions_(decisions), forecast_(planning.ledger, waiters_, guarantees_, planning.placer,
                                           planning.planner, planning.now) {}

    /// Brings the waiter's reason up to date.
    const WaitReason& reason_of(Ticket ticket);
    /// For people, with what the parent is doing about it.
    std::string describe_wait(Ticket ticket, const WaitReason& reason) const;
    /// Guaranteed, or else estimated; `never` if it is not known.
    Time start_of(Ticket ticket);
    /// As it stands; `never` if there is none.
    Time guaranteed_start(const PendingRequest& waiter) const;

    /// Sends the waiter its reason, if it asked to be told.
    void tell_watcher(Ticket ticket);
    /// The same for each whose guarantee has changed.
    void tell_watchers();

private:
    Planning& planning_;
    Waiters& waiters_;
    Guarantees& guarantees_;
    Decisions& decisions_;
    Forecast forecast_;
};

} // namespace allot::plugin
