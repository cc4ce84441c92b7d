#pragma once

#include "plugin/queue/guarantees.hpp"
#include "plugin/queue/placer.hpp"
#include "plugin/queue/rules.hpp"

namespace allot::plugin {

/// Finds where one request can start now, or when it first can, without breaking a guarantee.
/// It makes and moves guarantees, and grants nothing.
class Planner {
public:
    /// The calendar's views, one for each series of questions.
    enum View : Calendar::ViewName {
        now_view,
        movable_view,
        eventual_view,
        trial_view,
        queue_views
    };

    Planner(const Ledger& ledger, const Settings& settings, const Rules& rules, Placer& placer,
            Guarantees& guarantees, const Time& now)
        : ledger_(ledger), settings_(settings), rules_(rules), placer_(placer),
          guarantees_(guarantees), now_(now) {}

    /// What it may be granted now. That is an empty placement if it asks for no resources. Unless
    /// it is a dry run, the caller must grant it, since guarantees may have made way.
    std::optional<Placement> start_now(PendingRequest& pending);
    /// Gives a waiter that cannot start now a guarantee, or else says why it can have none.
    Standing plan(PendingRequest& waiter);

    /// Brings a guaranteed start forward if resources have come free for that. Unless
    /// `at_any_cost`, a large one waits until enough releases have shared the cost.
    void bring_forward(Guarantee& guarantee, bool at_any_cost);
    /// The same for the first of those that `pending` must respect, or of all if it is null.
    void bring_forward_ahead_of(const PendingRequest* pending);

    /// The time that it would hold its resources for, if it started now.
    Window window_now(const PendingRequest& pending) const;
    /// How long a new allocation would keep its resources from others.
    double length_of(const PendingRequest& pending) const;
    /// What its caps allow it now.
    std::optional<SizeLimit> allowance(const PendingRequest& pending) const;
    /// What the placement would count against them.
    Size size_for_caps(const PendingRequest& waiter, const Placement& placement) const;
    /// For the first fit of a request's minimums.
    FitQuery fit_query(PendingRequest& pending, const SizeLimit& most);
    /// What is left when all has ended that can be waited for. It lasts until the next question.
    const Occupancy& eventually_for(const PendingRequest& pending,
                                    std::span<const Number> lasting = {}) const;
    /// What keeps an allocation from having more time; null if nothing does.
    const Booking* against_more_time(const PendingRequest& extension) const;
    /// Whether somebody who gathers has a claim to where the placement lies, so that it must be
    /// sought again. `round` counts the times that this has happened.
    bool gathers_more(const Placement& placement, const Assumptions& assumed, int round);

private:
    std::optional<Placement> place_beside_bookings(PendingRequest& pending, const SizeLimit& most,
                                                   Placement on_held);
    std::optional<Placement> place_by_moving(PendingRequest& pending, const SizeLimit& most,
                                             const Assumptions& assumed);
    bool can_reacquire(const PendingRequest& pending) const;
    bool reserve(PendingRequest& waiter, const FitQuery& query);
    Calendar::ViewName view_of(const PendingRequest& pending) const;

    const Ledger& ledger_;
    const Settings& settings_;
    const Rules& rules_;
    Placer& placer_;
    Guarantees& guarantees_;
    const Time& now_;
};

} // namespace allot::plugin
