#pragma once

#include "plugin/calendar/misses.hpp"
#include "plugin/calendar/window_view.hpp"

#include <map>
#include <memory>
#include <unordered_map>

namespace allot::plugin {

/// Every booking of resources, present or future. It says what is free during a window, and
/// first_fit.hpp asks it when something first fits. A question changes no booking.
///
/// While nobody asks about the future, a booking costs little more than its holds.
class Calendar {
public:
    /// Names one of the views that are kept between questions. A series of questions about nearby
    /// windows is cheapest under a name of its own. The answers do not depend on it.
    using ViewName = std::size_t;

    explicit Calendar(std::shared_ptr<const Cluster> cluster);

    /// What is held from now on must be free now.
    BookingId book(const Booking& booking, std::vector<Hold> holds);
    void cancel(BookingId id);
    /// Each of `removed` must have been booked just so.
    void change(BookingId id, std::span<const Hold> removed, std::span<const Hold> added);
    void set_until(BookingId id, Time until);
    void set_drained(LocationId host, bool drained);
    /// Nodes have joined or left, and all that is booked keeps its ids.
    void set_cluster(std::shared_ptr<const Cluster> cluster);

    /// The locations on which more may be free than at the last call, in no order, with repeats.
    std::vector<LocationId> take_freed() { return std::exchange(freed_, {}); }
    void forget_freed() { freed_.clear(); }
    bool has_freed() const { return !freed_.empty(); }
    /// Counts the changes so far.
    std::uint64_t version() const { return version_; }
    /// Indexes new bookings if they are many, so that no one question has to index them all.
    void index_backlog();

    const Occupancy& held_now() const { return held_; }
    /// What is free of this is free all through the window. It lasts until the next call.
    const Occupancy& during(const Window& window, const Assumptions& assumed = {},
                            ViewName view = 0) const;
    bool may_have_loans() const { return !index_.conditional().empty(); }
    /// Whether nothing is held or lent on the location.
    bool is_idle(LocationId location) const;
    Time first_reservation_on(LocationId location) const;
    /// No more than this is free from now until then, wherever reservations were moved.
    Totals room_until(Time until) const;
    /// The bookings in the window that compete with `holds`, but for what is held.
    std::vector<const BookingIndex::Record*>
    in_the_way(std::span<const Hold> holds, const Window& window, const Assumptions& assumed) const;

    /// All that is up, drained or not.
    const Totals& capacity() const { return capacity_; }
    const BookingIndex& index() const;
    Misses& misses() const { return misses_; }

private:
    struct Unindexed {
        Booking booking;
        std::vector<Hold> holds;
    };

    void add_to_index(BookingId id, const Booking& booking, std::span<const Hold> holds) const;
    bool is_as_held_now(const Window& window, const Assumptions& assumed) const;
    void note_change(std::span<const Hold> holds, bool frees);
    void note_change(LocationId location, bool frees);

    Occupancy held_;
    Totals capacity_;
    BookingId last_id_ = 0;
    std::uint64_t version_ = 0;
    std::vector<LocationId> freed_;

    /// Allocations wait here until a question needs them, and many have ended by then.
    mutable std::unordered_map<BookingId, Unindexed> backlog_;
    mutable BookingIndex index_;
    mutable Misses misses_;
    mutable std::map<ViewName, WindowView> views_;
};

} // namespace allot::plugin
