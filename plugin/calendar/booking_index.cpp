#include "plugin/calendar/booking_index.hpp"

#include <algorithm>

namespace allot::plugin {

void BookingIndex::add(BookingId id, const Booking& booking) {
    file(records_.emplace(id, Record{id, booking}).first->second);
}

std::vector<Hold> BookingIndex::remove(BookingId id) {
    const Record& record = records_.at(id);
    std::vector<Hold> holds;
    for (const LocationId location : record.locations)
        std::erase_if(lists_[location].entries, [&](const Entry& entry) {
            if (entry.record == &record)
                holds.push_back(entry.hold);
            return entry.record == &record;
        });
    unfile(record);
    records_.erase(id);
    return holds;
}

void BookingIndex::change(BookingId id, std::span<const Hold> removed, std::span<const Hold> added,
                          const Totals& growth) {
    Record& record = records_.at(id);
    std::vector<LocationId>& locations = record.locations;
    for (const Hold& hold : removed) {
        std::vector<Entry>& entries = lists_[hold.location].entries;
        entries.erase(std::ranges::find_if(entries, [&](const Entry& entry) {
            return entry.record == &record && entry.hold == hold;
        }));
        if (std::ranges::find(entries, &record, &Entry::record) == entries.end())
            locations.erase(std::ranges::lower_bound(locations, hold.location));
    }
    for (const Hold& hold : added) {
        if (hold.location >= lists_.size())
            lists_.resize(hold.location + 1);
        auto& [entries, longest] = lists_[hold.location];
        if (entries.empty() || entries.back().from == -never)
            longest = 0;
        Entry entry{&record, hold, -never};
        if (const Booking& booking = record.booking; booking.kind == BookingKind::reservation) {
            entry.from = booking.from;
            longest = std::max(longest, booking.until - booking.from);
        }
        entries.insert(std::ranges::upper_bound(entries, entry.from, {}, &Entry::from), entry);
        if (locations.empty() || locations.back() < hold.location)
            locations.push_back(hold.location);
        else if (const auto place = std::ranges::lower_bound(locations, hold.location);
                 *place != hold.location)
            locations.insert(place, hold.location);
    }
    record.totals = record.totals + growth;
    count(record.booking, growth);
}

void BookingIndex::set_until(BookingId id, Time until) {
    Record& record = records_.at(id);
    unfile(record);
    record.booking.until = until;
    file(record);
}

const BookingIndex::Record* BookingIndex::find(BookingId id) const {
    const auto found = records_.find(id);
    return found == records_.end() ? nullptr : &found->second;
}

void BookingIndex::file(const Record& record) {
    const Booking& booking = record.booking;
    by_end_.emplace(std::pair(booking.end(), record.id), &record);
    if (!booking.is_held() && booking.kind != BookingKind::loan)
        by_start_.emplace(std::pair(booking.from, record.id), &record);
    if (booking.kind == BookingKind::loan || booking.admits_open_ended)
        conditional_.emplace(std::pair(booking.from, record.id), &record);
    count(booking, record.totals);
}

void BookingIndex::unfile(const Record& record) {
    const Booking& booking = record.booking;
    by_end_.erase({booking.end(), record.id});
    if (!booking.is_held()) {
        by_start_.erase({booking.from, record.id});
        conditional_.erase({booking.from, record.id});
    }
    count(booking, Totals{} - record.totals);
}

void BookingIndex::count(const Booking& booking, const Totals& amount) {
    if (amount != Totals{} && (booking.is_held() || booking.kind == BookingKind::reservation))
        profile_.add(booking, amount);
}

} // namespace allot::plugin
