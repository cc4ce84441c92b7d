#pragma once

#include "plugin/queue/planning.hpp"

namespace allot::plugin {

/// Hears what has changed, withdraws the guarantees that no longer hold, and marks the waiters that
/// are worth another try. They get it when the WaitQueue next settles.
class Retries {
public:
    explicit Retries(Planning& planning)
        : ledger_(planning.ledger), provider_(planning.provider), waiters_(planning.waiters),
          guarantees_(planning.guarantees), backfill_(planning.backfill) {}

    /// An allocation has given something back, or has changed in another way.
    void note_change(const Terms& terms);
    /// No guarantee may count on these any more.
    void note_unavailable(std::vector<Hold> holds);
    /// Nodes have joined or left, and all that is held keeps its ids.
    void set_cluster(std::shared_ptr<const Cluster> cluster);
    /// Acts on what has come free, and tells the parent which hosts are idle.
    void take_in_changes();

    void set_ordinary(const std::vector<Ticket>& tickets);
    /// What could ever be had has changed.
    void reconsider();
    /// Forgets which tries have been in vain, so that every waiter gets another, and every
    /// guaranteed start another chance to come forward.
    void look_again();

private:
    Ledger& ledger_;
    NodeProvider* const& provider_;
    Waiters& waiters_;
    Guarantees& guarantees_;
    Backfill& backfill_;
};

} // namespace allot::plugin
