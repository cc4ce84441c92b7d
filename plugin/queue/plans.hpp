#pragma once

#include "plugin/queue/planner.hpp"

namespace allot::plugin {

/// Carries guarantees across a reload or a restart, by the names of what they reserve.
class Plans {
public:
    Plans(Ledger& ledger, Waiters& waiters, Placer& placer, Guarantees& guarantees,
          Planner& planner, const Time& now)
        : ledger_(ledger), waiters_(waiters), placer_(placer), guarantees_(guarantees),
          planner_(planner), now_(now) {}

    SavedPlan plan_of(const PendingRequest& waiter) const;
    /// Gives the waiters their former guarantees, as far as those still hold. Requires that there
    /// are no guarantees yet.
    void restore();
    /// Brings up to date what the ledger has of the requests that wait without their callers.
    void update_saved();

private:
    bool restore_start(PendingRequest& waiter, const SavedPlan& plan, Occupancy& empty);
    bool restore_gathering(PendingRequest& waiter);
    bool fits_on_hosts_of(const Fit& fit, const PendingRequest& waiter, const Occupancy& then);

    Ledger& ledger_;
    Waiters& waiters_;
    Placer& placer_;
    Guarantees& guarantees_;
    Planner& planner_;
    const Time& now_;
};

} // namespace allot::plugin
