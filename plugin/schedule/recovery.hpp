#pragma once

#include "plugin/schedule/grants.hpp"
#include "plugin/schedule/reclaimer.hpp"
#include "plugin/schedule/resumptions.hpp"

namespace allot::plugin {

/// Carries on with a ledger that has been rebuilt: after a restart, a reload or a failed save.
class Recovery {
public:
    Recovery(Planning& planning, WaitQueue& queue, Grants& grants, Endings& endings,
             Reclaimer& reclaimer, const Resumptions& resumptions, Reporter& reporter)
        : ledger_(planning.ledger), waiters_(planning.waiters), queue_(queue), grants_(grants),
          endings_(endings), reclaimer_(reclaimer), resumptions_(resumptions), reporter_(reporter) {
    }

    /// Fills the empty queue with these waiters, and with those that were saved with the ledger.
    void adopt(std::vector<PendingRequest> waiting);
    void log_shortfalls();

private:
    void check_still_waits(PendingRequest& pending, const std::set<Number>& waiting) const;

    Ledger& ledger_;
    const Waiters& waiters_;
    WaitQueue& queue_;
    Grants& grants_;
    Endings& endings_;
    Reclaimer& reclaimer_;
    const Resumptions& resumptions_;
    Reporter& reporter_;
    Ticket last_own_ticket_ = Ticket{1} << 63; ///< for saved requests, which have no caller
};

} // namespace allot::plugin
