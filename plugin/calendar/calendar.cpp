#include "plugin/calendar/calendar.hpp"

#include "plugin/holding/size.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {

Calendar::Calendar(std::shared_ptr<const Cluster> cluster)
    : held_(std::move(cluster)), capacity_(free_totals(held_)) {}

BookingId Calendar::book(const Booking& booking, std::vector<Hold> holds) {
    const BookingId id = ++last_id_;
    ++version_;
    note_change(holds, false);
    if (booking.is_held()) {
        held_.take(holds);
        backlog_.emplace(id, Unindexed{booking, std::move(holds)});
    } else {
        add_to_index(id, booking, holds);
    }
    return id;
}

void Calendar::cancel(BookingId id) {
    ++version_;
    auto unindexed = backlog_.extract(id);
    const Booking booking = unindexed ? unindexed.mapped().booking : index_.find(id)->booking;
    misses_.forget(booking);
    const std::vector<Hold> holds =
        unindexed ? std::move(unindexed.mapped().holds) : index_.remove(id);
    if (booking.is_held())
        held_.give_back(holds);
    note_change(holds, true);
}

void Calendar::change(BookingId id, std::span<const Hold> removed, std::span<const Hold> added) {
    if (const auto unindexed = backlog_.extract(id))
        add_to_index(id, unindexed.mapped().booking, unindexed.mapped().holds);
    const ClusterIndex& tables = held_.cluster_index();
    index_.change(id, removed, added, totals_of(tables, added) - totals_of(tables, removed));
    if (index_.find(id)->booking.is_held()) {
        held_.give_back(removed);
        held_.take(added);
    }
    if (!removed.empty())
        misses_.forget(index_.find(id)->booking);
    note_change(removed, true);
    note_change(added, false);
}

void Calendar::set_until(BookingId id, Time until) {
    const BookingIndex::Record& record = *index().find(id);
    for (const LocationId location : record.locations)
        note_change(location, until < record.booking.until);
    misses_.forget(record.booking);
    index_.set_until(id, until);
}

void Calendar::set_drained(LocationId host, bool drained) {
    held_.set_drained(host, drained);
    misses_.clear();
    for (auto& [name, view] : views_)
        view.set_drained(host, drained);
    note_change(host, !drained);
}

void Calendar::set_cluster(std::shared_ptr<const Cluster> cluster) {
    views_.clear();
    misses_.clear();
    capacity_ = free_totals(Occupancy(cluster));
    held_ = Occupancy(held_, std::move(cluster));
    for (const LocationId host : held_.cluster().hosts())
        note_change(host, true);
}

void Calendar::note_change(std::span<const Hold> holds, bool frees) {
    for (LocationId last = no_location; const Hold& hold : holds)
        if (std::exchange(last, hold.location) != hold.location)
            note_change(hold.location, frees);
}

void Calendar::note_change(LocationId location, bool frees) {
    ++version_;
    for (auto& [name, view] : views_)
        view.invalidate(location);
    if (frees)
        freed_.push_back(location);
}

void Calendar::add_to_index(BookingId id, const Booking& booking,
                            std::span<const Hold> holds) const {
    index_.add(id, booking);
    index_.change(id, {}, holds, totals_of(held_.cluster_index(), holds));
}

void Calendar::index_backlog() {
    constexpr std::size_t longest_backlog = 1024;
    if (backlog_.size() > longest_backlog)
        index();
}

const BookingIndex& Calendar::index() const {
    while (!backlog_.empty()) {
        const auto next = backlog_.extract(backlog_.begin());
        add_to_index(next.key(), next.mapped().booking, next.mapped().holds);
    }
    return index_;
}

const Occupancy& Calendar::during(const Window& window, const Assumptions& assumed,
                                  ViewName view) const {
    if (is_as_held_now(window, assumed))
        return held_;
    return views_.try_emplace(view, held_).first->second.show(index(), window, assumed);
}

bool Calendar::is_as_held_now(const Window& window, const Assumptions& assumed) const {
    if (window.from != present || !assumed.added.empty() || !index_.conditional().empty())
        return false;
    for (const Assumptions::Omitted& omitted : assumed.omitted)
        if (const BookingIndex::Record* record = index_.find(omitted.booking);
            !record || record->booking.is_held() || omitted.location != no_location)
            return false;
    for (const auto& [start, record] : index_.by_start()) {
        if (start.first >= window.until)
            break;
        if (!record->locations.empty() && !assumed.omits(record->id))
            return false;
    }
    return true;
}

bool Calendar::is_idle(LocationId location) const {
    return held_.is_unused({location, 0}) &&
           std::ranges::all_of(index_.on(location), [](const BookingIndex::Entry& entry) {
               return entry.record->booking.kind != BookingKind::loan;
           });
}

Time Calendar::first_reservation_on(LocationId location) const {
    Time first = never;
    for (const BookingIndex::Entry& entry : index_.on(location))
        if (entry.record->booking.kind == BookingKind::reservation)
            first = std::min(first, entry.from);
    return first;
}

Totals Calendar::room_until(Time until) const {
    return capacity_ - index().profile().peak_before(Moment::before(until));
}

std::vector<const BookingIndex::Record*> Calendar::in_the_way(std::span<const Hold> holds,
                                                              const Window& window,
                                                              const Assumptions& assumed) const {
    std::vector<const BookingIndex::Record*> found;
    if (index_.conditional().empty() && index_.by_start().empty())
        return found;
    for (const Hold& hold : holds)
        for (const auto& [record, booked, from] : index_.on(hold.location))
            if (!record->booking.is_held() && overlaps(record->booking, window, assumed) &&
                !assumed.omits(record->id) && compete({&hold, 1}, {&booked, 1}) &&
                std::ranges::count(found, record) == 0)
                found.push_back(record);
    return found;
}

} // namespace allot::plugin
