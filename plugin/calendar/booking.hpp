#pragma once

#include "matcher/state/placement.hpp"
#include "plugin/holding/time.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

namespace allot::plugin {

/// The public part of an allocation's id. It starts at 1, and is never used twice.
using Number = std::uint64_t;
using BookingId = std::uint64_t;

/// A time, and a place among the bookings that end at that time. They end one by one, the largest
/// first, so that a waiter counts on as few of them as it can.
struct Moment {
    static constexpr Amount last = std::numeric_limits<Amount>::max();

    Time time = never;
    Amount minus_cores = -last;
    Number whose = 0;

    static constexpr Moment before(Time time) { return {time}; }
    static constexpr Moment after(Time time) { return {time, last}; }
    [[gnu::always_inline]] auto operator<=>(const Moment&) const = default;
};

/// Nothing has ended at this moment, not even a booking that is overdue.
inline constexpr Moment present = Moment::before(-never);
/// All has ended at this moment, with a time limit or without, except for launch cores.
inline constexpr Moment eventually{never, Moment::last - 1};

enum class BookingKind : std::uint8_t {
    allocation,
    launch,      ///< the cores that a running job was launched on, for which nobody plans
    loan,        ///< what a lender has the right to take back, from the time when it is due
    reservation, ///< a waiter's guaranteed start
    gathered,    ///< kept for a waiter whose start is unknown; may overlap any other booking
    departure,   ///< a whole node, from the time when it leaves the cluster
};

/// Whose some resources are, and when.
struct Booking {
    BookingKind kind = BookingKind::allocation;
    Number whose = 0;
    Time from = -never;
    Time until = never;
    Amount cores = 0; ///< that its owner began with, so that all that it has ends at one Moment
    bool admits_open_ended = false; ///< of a departure: what has no time limit may start there

    bool is_held() const { return kind == BookingKind::allocation || kind == BookingKind::launch; }
    Moment end() const {
        return kind == BookingKind::launch ? Moment::after(never) : Moment{until, -cores, whose};
    }
};

/// When a borrowed node leaves, if that is before the cluster's own end.
struct Departure {
    Time time = never;
    bool admits_open_ended = false;

    bool admits(Time until) const { return until == never ? admits_open_ended : until <= time; }
    bool operator==(const Departure&) const = default;
};

/// For each host its new departure, or nothing if it now stays.
using Departures = std::vector<std::pair<LocationId, std::optional<Departure>>>;

/// The time for which somebody wants resources.
struct Window {
    Moment from = present;
    Time until = never;
    /// Loans that are due at this time or later may be borrowed. By default none may.
    Time returned_by = never;
};

/// What a question to the calendar takes to be otherwise than it is.
struct Assumptions {
    struct Omitted {
        BookingId booking = 0;
        LocationId location = no_location; ///< by default, all of the booking
        auto operator<=>(const Omitted&) const = default;
    };
    struct Added {
        Booking booking;
        std::span<const Hold> holds; ///< sorted by location
    };

    std::vector<Omitted> omitted; ///< sorted
    std::vector<Added> added;
    std::vector<Number> recalled; ///< lenders whose loans may not be borrowed

    void omit(BookingId booking, LocationId location = no_location) {
        const Omitted entry{booking, location};
        omitted.insert(std::ranges::upper_bound(omitted, entry), entry);
    }
    bool omits(BookingId booking, LocationId location = no_location) const {
        return std::ranges::binary_search(omitted, Omitted{booking, no_location}) ||
               std::ranges::binary_search(omitted, Omitted{booking, location});
    }
};

[[gnu::always_inline]] inline bool overlaps(const Booking& booking, const Window& window,
                                            const Assumptions& assumed) {
    if (booking.end() <= window.from)
        return false;
    if (booking.kind == BookingKind::loan)
        return booking.from < window.returned_by ||
               std::ranges::count(assumed.recalled, booking.whose) != 0;
    if (booking.admits_open_ended && window.until == never)
        return false;
    return booking.is_held() || booking.from < window.until;
}

} // namespace allot::plugin
