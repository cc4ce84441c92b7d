#pragma once

#include "plugin/queue/planner.hpp"

namespace allot::plugin {

/// Says whose turn it is. With a depth of 1 this is EASY backfill, and with no limit on the depth
/// it is conservative backfill.
class Backfill {
public:
    Backfill(const Ledger& ledger, const Settings& settings, const Waiters& waiters,
             Guarantees& guarantees, Planner& planner, const Time& now)
        : ledger_(ledger), settings_(settings), waiters_(waiters), guarantees_(guarantees),
          planner_(planner), now_(now) {}

    /// More is free on these locations.
    void note_freed(std::span<const LocationId> locations);
    /// Any waiter may have become able to start.
    void note_anything() { freed_.set(); }
    /// Every waiter has had its turn since the last of those two calls.
    void note_all_tried() { freed_.reset(); }

    /// The first waiter that is among the first `depth` of its queue, and has no guarantee.
    PendingRequest* next_to_plan() const;
    /// `planned` has a guarantee now, which may be one too many for its queue.
    void keep_to_depth(const PendingRequest& planned);
    /// The next waiter that has a guarantee, or that the totals do not rule out.
    PendingRequest* next_to_try(const Place& after);

private:
    PendingRequest* next_of(const QueueKey& queue, const Place& after);

    const Ledger& ledger_;
    const Settings& settings_;
    const Waiters& waiters_;
    Guarantees& guarantees_;
    Planner& planner_;
    const Time& now_;
    LocationMask freed_;
};

} // namespace allot::plugin
