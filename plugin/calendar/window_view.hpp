#pragma once

#include "matcher/state/occupancy.hpp"
#include "plugin/calendar/booking_index.hpp"

namespace allot::plugin {

/// Appends holds that use all that is booked on one location at some time in the window. They may
/// overlap, but each pool is drawn from once, by the most that is drawn at any one time.
void add_booked(const BookingIndex& index, LocationId location, const Window& window,
                const Assumptions& assumed, std::vector<Hold>& holds);

/// What is booked during a window, as an occupancy for the matcher. It moves to another window by
/// working out anew only the locations on which the two differ.
class WindowView {
public:
    /// `held` is what is held now.
    explicit WindowView(Occupancy held);

    const Occupancy& show(const BookingIndex& index, const Window& window,
                          const Assumptions& assumed);
    /// A booking on the location has changed.
    void invalidate(LocationId location);
    void set_drained(LocationId host, bool drained) { occupancy_.set_drained(host, drained); }

private:
    void invalidate(const BookingIndex::Record& record);
    void invalidate_for(const BookingIndex& index, const Window& window);
    void invalidate_for(const BookingIndex& index, const Assumptions& assumed);
    template <class Iterator>
    void invalidate_each(Iterator first, Iterator last);

    Occupancy occupancy_;
    Window window_{present, -never, -never};
    Assumptions assumed_; ///< with nothing added, since those holds last only for one call
    std::vector<LocationId> invalid_;
    std::vector<char> is_invalid_;
    std::vector<Hold> holds_;
};

} // namespace allot::plugin
