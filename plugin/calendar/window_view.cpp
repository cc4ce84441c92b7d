#include "plugin/calendar/window_view.hpp"

#include "plugin/holding/size.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace allot::plugin {
namespace {

struct Draw {
    const Booking* booking;
    Hold hold;
};

bool takes_all(const Hold& hold) {
    return hold.begin == 0 && hold.use == Use::whole;
}

[[gnu::always_inline]] inline bool applies(const BookingIndex::Entry& entry, const Window& window,
                                           const Assumptions& assumed) {
    return overlaps(entry.record->booking, window, assumed) &&
           !assumed.omits(entry.record->id, entry.hold.location);
}

/// Of draws on one pool. The sum can only peak when the window opens, or when one of them starts.
Amount peak_of(std::span<const Draw> draws, const Window& window) {
    const auto starts_inside = [&](const Draw& draw) {
        return draw.booking->from != -never && draw.booking->from >= window.from.time;
    };
    Amount peak = 0;
    for (const Draw& draw : draws)
        peak += starts_inside(draw) ? 0 : draw.hold.amount;
    for (const Draw& starting : draws) {
        if (!starts_inside(starting))
            continue;
        const Time time = starting.booking->from;
        Amount sum = 0;
        // A loan counts when it is due, even if its lender has ended by then.
        for (const Draw& draw : draws)
            if (const Booking& booking = *draw.booking;
                booking.from == time || (booking.from < time && time < booking.until))
                sum += draw.hold.amount;
        peak = std::max(peak, sum);
    }
    return peak;
}

} // namespace

void add_booked(const BookingIndex& index, LocationId location, const Window& window,
                const Assumptions& assumed, std::vector<Hold>& holds) {
    std::vector<Draw> draws;
    const auto add = [&](const Booking& booking, const Hold& hold) {
        if (hold.use == Use::drawn)
            draws.push_back({&booking, hold});
        else
            holds.push_back(hold);
    };
    const bool is_full = index.any_around(location, window, [&](const BookingIndex::Entry& entry) {
        if (!applies(entry, window, assumed))
            return false;
        add(entry.record->booking, entry.hold);
        return takes_all(entry.hold);
    });
    if (is_full)
        return;
    for (const Assumptions::Added& added : assumed.added)
        if (overlaps(added.booking, window, assumed))
            for (const Hold& hold : holds_on(added.holds, location))
                add(added.booking, hold);

    const auto pool_of = [](const Draw& draw) { return draw.hold.begin; };
    std::ranges::sort(draws, {}, pool_of);
    for (auto first = draws.begin(); first != draws.end();) {
        const auto last =
            std::ranges::upper_bound(first, draws.end(), pool_of(*first), {}, pool_of);
        holds.emplace_back(first->hold).amount = peak_of({first, last}, window);
        first = last;
    }
}

WindowView::WindowView(Occupancy held)
    : occupancy_(std::move(held)), is_invalid_(occupancy_.cluster().locations().size()) {}

const Occupancy& WindowView::show(const BookingIndex& index, const Window& window,
                                  const Assumptions& assumed) {
    invalidate_for(index, window);
    invalidate_for(index, assumed);
    for (const auto& [key, one] : index.conditional())
        if (overlaps(one->booking, window, assumed) != overlaps(one->booking, window_, assumed_))
            invalidate(*one);
    window_ = window;
    assumed_.omitted = assumed.omitted;
    assumed_.recalled = assumed.recalled;

    const auto fills = [&](const BookingIndex::Entry& entry) {
        return takes_all(entry.hold) && applies(entry, window, assumed);
    };
    for (const LocationId location : invalid_) {
        is_invalid_[location] = 0;
        // On a busy machine most nodes pass from one whole booking to another.
        if (occupancy_.is_held({location, 0}) && index.any_around(location, window, fills))
            continue;
        holds_.clear();
        add_booked(index, location, window, assumed, holds_);
        occupancy_.set_load(location, holds_);
    }
    invalid_.clear();
    occupancy_.refile_stale();

    // What was added must go again at the next call.
    for (const Assumptions::Added& added : assumed.added)
        for (const Hold& hold : added.holds)
            invalidate(hold.location);
    return occupancy_;
}

void WindowView::invalidate(LocationId location) {
    if (std::exchange(is_invalid_[location], 1) == 0)
        invalid_.push_back(location);
}

void WindowView::invalidate(const BookingIndex::Record& record) {
    for (const LocationId location : record.locations)
        invalidate(location);
}

template <class Iterator>
void WindowView::invalidate_each(Iterator first, Iterator last) {
    if (invalid_.size() == is_invalid_.size())
        return;
    // On a long move it is cheaper to take every location than to find out which ones differ.
    std::size_t visits = 0;
    for (; first != last && visits <= 4 * is_invalid_.size(); ++first) {
        invalidate(*first->second);
        visits += first->second->locations.size();
    }
    for (LocationId location = 0; first != last && location < is_invalid_.size(); ++location)
        invalidate(location);
}

void WindowView::invalidate_for(const BookingIndex& index, const Window& window) {
    constexpr BookingId last_id = std::numeric_limits<BookingId>::max();
    if (const auto [low, high] = std::minmax(window.from, window_.from); low != high)
        invalidate_each(index.by_end().upper_bound({low, last_id}),
                        index.by_end().upper_bound({high, last_id}));
    if (const auto [low, high] = std::minmax(window.until, window_.until); low != high)
        invalidate_each(index.by_start().lower_bound({low, 0}),
                        index.by_start().lower_bound({high, 0}));
}

void WindowView::invalidate_for(const BookingIndex& index, const Assumptions& assumed) {
    std::vector<Assumptions::Omitted> differing;
    std::ranges::set_symmetric_difference(assumed.omitted, assumed_.omitted,
                                          std::back_inserter(differing));
    for (const auto& [id, location] : differing)
        if (location != no_location)
            invalidate(location);
        else if (const BookingIndex::Record* record = index.find(id))
            invalidate(*record);
    for (const Assumptions::Added& added : assumed.added)
        for (const Hold& hold : added.holds)
            invalidate(hold.location);
}

} // namespace allot::plugin
