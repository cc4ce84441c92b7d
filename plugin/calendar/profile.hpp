#pragma once

#include "plugin/calendar/booking.hpp"
#include "plugin/calendar/summary_tree.hpp"
#include "plugin/calendar/totals.hpp"

#include <optional>

namespace allot::plugin {

/// How much is booked at each moment, in totals. Every call takes logarithmic time.
class Profile {
public:
    /// A negative amount takes a booking out again.
    void add(const Booking& booking, const Totals& amount);

    Totals at(Moment moment) const;
    /// The most that is booked at any moment before `end`.
    Totals peak_before(Moment end) const;
    /// The first moment after `after` at which no more than `limit` is booked.
    std::optional<Moment> first_within(const Totals& limit, Moment after) const;
    /// The first moment after `after` at which more than `limit` is booked.
    std::optional<Moment> first_over(const Totals& limit, Moment after) const;

private:
    /// A run of changes: their sum, and the lowest and highest values that the sum takes.
    struct Changes {
        Totals sum, lowest, highest;

        Changes operator+(const Changes& later) const {
            return {sum + later.sum, lowest.least(sum + later.lowest),
                    highest.most(sum + later.highest)};
        }
    };

    void change(Moment moment, const Totals& amount);
    template <class Test>
    std::optional<Moment> first(Moment after, Test test) const;

    Totals now_;
    SummaryTree<Moment, Changes> changes_;
};

} // namespace allot::plugin
