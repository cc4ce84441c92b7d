#pragma once

#include "plugin/queue/diagnosis.hpp"

#include <deque>

namespace allot::plugin {

/// The searches that hard requests are waiting for, and what becomes of their results.
class Searches {
public:
    Searches(const Ledger& ledger, const Settings& settings, const Rules& rules, Waiters& waiters,
             const Guarantees& guarantees, const Planner& planner, Diagnosis& diagnosis,
             const Time& now)
        : ledger_(ledger), settings_(settings), rules_(rules), waiters_(waiters),
          guarantees_(guarantees), planner_(planner), diagnosis_(diagnosis), now_(now) {}

    void add(PendingRequest& waiter);
    void remove(PendingRequest& waiter);
    bool empty() const { return tickets_.empty(); }
    /// Requires that there is one.
    BackgroundSearch take();

    /// Keeps what the search found for the waiter, and returns whether that was free when the
    /// search began. Throws Refusal if the waiter is to wait no more. The parent may be null.
    bool conclude(PendingRequest& waiter, BackgroundSearch& search, NodeProvider* parent);
    /// For a request that will not wait, whose placement was gone by then. Throws Refusal.
    static void check_worth_another(const PendingRequest& waiter);

private:
    const Ledger& ledger_;
    const Settings& settings_;
    const Rules& rules_;
    Waiters& waiters_;
    const Guarantees& guarantees_;
    const Planner& planner_;
    Diagnosis& diagnosis_;
    const Time& now_;
    std::deque<Ticket> tickets_;
};

} // namespace allot::plugin
