#include "plugin/queue/backfill.hpp"

#include <algorithm>
#include <iterator>

namespace allot::plugin {

void Backfill::note_freed(std::span<const LocationId> locations) {
    for (const LocationId location : locations)
        freed_.set(bit_of(location));
    for (auto& [place, guarantee] : guarantees_.all())
        ++guarantee.releases;
    guarantees_.regather_on(locations);
}

PendingRequest* Backfill::next_to_plan() const {
    PendingRequest* first = nullptr;
    for (const QueueKey& queue : waiters_.index().queues()) {
        PendingRequest* waiter = waiters_.index().first_ordinary(queue);
        if (!waiter || (first && first->place < waiter->place))
            continue;
        const std::set<Place>& guaranteed = guarantees_.of_queue(queue);
        const auto behind = std::distance(guaranteed.upper_bound(waiter->place), guaranteed.end());
        if (queue.is_advance || guaranteed.size() - behind < settings_.depth)
            first = waiter;
    }
    return first;
}

void Backfill::keep_to_depth(const PendingRequest& planned) {
    const std::set<Place>& guaranteed = guarantees_.of_queue(QueueKey::of(planned));
    if (!planned.is_advance() && guaranteed.size() > settings_.depth &&
        planned.place.outranks(*guaranteed.rbegin()))
        guarantees_.withdraw(*guarantees_.all().at(*guaranteed.rbegin()).waiter);
}

PendingRequest* Backfill::next_to_try(const Place& after) {
    const auto guaranteed = guarantees_.all().upper_bound(after);
    if (guaranteed != guarantees_.all().end()) {
        // Nothing need be worked out for those behind it until it has had its turn.
        const auto next = waiters_.all().upper_bound(after);
        if (next->first == guaranteed->first)
            return guaranteed->second.waiter;
    }
    PendingRequest* first =
        guaranteed == guarantees_.all().end() ? nullptr : guaranteed->second.waiter;
    for (const QueueKey& queue : waiters_.index().queues())
        if (PendingRequest* waiter = next_of(queue, after);
            waiter && (!first || waiter->place < first->place))
            first = waiter;
    return first;
}

PendingRequest* Backfill::next_of(const QueueKey& queue, const Place& after) {
    const Calendar& calendar = ledger_.calendar();
    Totals free = free_totals(calendar.held_now());
    Totals on_a_host = most_free_on_a_host(calendar.held_now());
    const auto fits_now = [&](const WaitIndex::Least& least) {
        return least.demand.total.fits_in(free) && least.demand.on_one_host.fits_in(on_a_host) &&
               (least.demand.locations & freed_).any();
    };
    PendingRequest* first = waiters_.index().first_after(queue, after, fits_now);
    // The calendar's totals count every guarantee, so they say nothing to one who outranks some.
    if (!first || guarantees_.empty() || first->place.outranks(guarantees_.all().rbegin()->first))
        return first;

    planner_.bring_forward_ahead_of(nullptr);
    if (guarantees_.anyone_gathers()) {
        const Occupancy& left = calendar.during({present, now_, -never}, {}, Planner::movable_view);
        free = free_totals(left);
        on_a_host = most_free_on_a_host(left);
    }
    return waiters_.index().first_after(queue, after, [&](const WaitIndex::Least& least) {
        return fits_now(least) &&
               (least.duration == 0 || least.demand.total.fits_in(calendar.room_until(
                                           now_ + least.duration + settings_.grace)));
    });
}

} // namespace allot::plugin
