#include "plugin/calendar/profile.hpp"

namespace allot::plugin {

void Profile::add(const Booking& booking, const Totals& amount) {
    // Starts follow the ends of the same time, so back-to-back bookings never count together.
    if (booking.is_held())
        now_ = now_ + amount;
    else
        change(Moment::after(booking.from), amount);
    if (booking.end().time != never)
        change(booking.end(), Totals{} - amount);
}

void Profile::change(Moment moment, const Totals& amount) {
    const Changes* known = changes_.find(moment);
    const Totals sum = known ? known->sum + amount : amount;
    if (sum == Totals{})
        changes_.erase(moment);
    else
        changes_.set(moment, {sum, sum, sum});
}

Totals Profile::at(Moment moment) const {
    Totals booked = now_;
    changes_.sum_through(moment, [&](const Changes& changes) { booked = booked + changes.sum; });
    return booked;
}

Totals Profile::peak_before(Moment end) const {
    Changes all{now_, now_, now_};
    changes_.sum_through(end, [&](const Changes& changes) { all = all + changes; });
    return all.highest;
}

template <class Test>
std::optional<Moment> Profile::first(Moment after, Test test) const {
    Totals booked = at(after);
    return changes_.first_after(after, [&](const Changes& changes) {
        if (test(booked, changes))
            return true;
        booked = booked + changes.sum;
        return false;
    });
}

std::optional<Moment> Profile::first_within(const Totals& limit, Moment after) const {
    return first(after, [&](const Totals& booked, const Changes& changes) {
        return (booked + changes.lowest).fits_in(limit);
    });
}

std::optional<Moment> Profile::first_over(const Totals& limit, Moment after) const {
    return first(after, [&](const Totals& booked, const Changes& changes) {
        return !(booked + changes.highest).fits_in(limit);
    });
}

} // namespace allot::plugin
