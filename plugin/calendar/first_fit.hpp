#pragma once

#include "plugin/calendar/calendar.hpp"

#include <functional>
#include <optional>

namespace allot::plugin {

/// What to find a start for. It is never placed on a loan, which its lender may take back early.
struct FitQuery {
    Time not_before = 0;
    Moment before = Moment::before(never); ///< it must start before this
    double length = never;
    Time cut_off = never; ///< its window ends here, if not sooner
    Totals need;          ///< at most what any of its placements uses
    Assumptions assumed;  ///< only whole reservations and what is gathered may be omitted
    Calendar::ViewName view = 0;
    /// If it fits at all, then probably just before `before`, so the search starts there.
    bool is_late = false;
    /// If not empty, queries that share it learn from each other. They must differ only in their
    /// times and in `count`, and fit wherever one with a larger count does.
    std::string kind;
    Amount count = 0;
    /// Gives a placement on what is free, if there is one.
    std::function<std::optional<Placement>(const Occupancy&)> place;
};

struct Fit {
    Window window;
    Placement placement;
};

/// The first window in which it fits. Resources may come free with time, and be booked again, any
/// number of times. Where they only come free, it takes a logarithmic number of matches.
std::optional<Fit> first_fit(const Calendar& calendar, const FitQuery& query);

} // namespace allot::plugin
