#pragma once

#include "plugin/calendar/booking.hpp"
#include "plugin/calendar/profile.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

namespace allot::plugin {

/// Bookings by location and by time, and added up. A change costs what it changes.
class BookingIndex {
public:
    struct Record {
        BookingId id = 0;
        Booking booking;
        std::vector<LocationId> locations; ///< sorted
        Totals totals;
    };
    struct Entry {
        const Record* record;
        Hold hold;
        Time from; ///< of a reservation, and otherwise -never
    };
    using ByEnd = std::map<std::pair<Moment, BookingId>, const Record*>;
    using ByStart = std::map<std::pair<Time, BookingId>, const Record*>;

    /// A booking starts with no holds.
    void add(BookingId id, const Booking& booking);
    /// Returns its holds.
    std::vector<Hold> remove(BookingId id);
    /// Each of `removed` must have been added just so. `growth` is what that does to its totals.
    void change(BookingId id, std::span<const Hold> removed, std::span<const Hold> added,
                const Totals& growth);
    /// Not for a reservation.
    void set_until(BookingId id, Time until);

    /// Null if there is none.
    const Record* find(BookingId id) const;
    std::span<const Entry> on(LocationId location) const {
        return location < lists_.size() ? lists_[location].entries : std::span<const Entry>();
    }
    /// Whether `test(entry)` holds for one of those. It passes over most of the reservations that
    /// lie outside the window, and tries first the entries that are likeliest to lie inside.
    template <class Test>
    bool any_around(LocationId location, const Window& window, Test test) const;
    const ByEnd& by_end() const { return by_end_; }
    /// Reservations, departures, and what is gathered.
    const ByStart& by_start() const { return by_start_; }
    /// Loans and some departures, which overlap a window by more than its times.
    const ByStart& conditional() const { return conditional_; }
    /// Has only what is held or reserved, since the other kinds may overlap those.
    const Profile& profile() const { return profile_; }

private:
    struct List {
        std::vector<Entry> entries; ///< reservations come last, in the order of their starts
        double longest = 0;         ///< no reservation here is longer
    };

    void file(const Record& record);
    void unfile(const Record& record);
    void count(const Booking& booking, const Totals& amount);

    std::unordered_map<BookingId, Record> records_;
    std::vector<List> lists_; ///< by location
    ByEnd by_end_;
    ByStart by_start_;
    ByStart conditional_;
    Profile profile_;
};

template <class Test>
bool BookingIndex::any_around(LocationId location, const Window& window, Test test) const {
    std::span<const Entry> rest = on(location);
    for (; !rest.empty() && rest.front().from == -never; rest = rest.subspan(1))
        if (test(rest.front()))
            return true;
    if (rest.empty())
        return false;
    // A second more makes up for rounding.
    const double longest = lists_[location].longest + 1;
    const Time earliest = longest == never ? -never : window.from.time - longest;
    auto entry = std::ranges::lower_bound(rest, window.until, {}, &Entry::from);
    while (entry != rest.begin() && (--entry)->from >= earliest)
        if (test(*entry))
            return true;
    return false;
}

} // namespace allot::plugin
