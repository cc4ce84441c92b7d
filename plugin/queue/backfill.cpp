#include "plugin/queue/backfill.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace allot::plugin {
namespace {

/// With up to this many lines, all are tried before the call that freed something returns. With
/// more, that call stops at the second that does not fit, so its cost does not grow with the queue.
constexpr std::size_t few_lines = 8;
/// A slice of a pass stops after this many misses, or this many turns in all.
constexpr std::size_t slice_misses = 16;
constexpr std::size_t slice_turns = 64;

} // namespace

void Backfill::note_freed(std::span<const LocationId> locations) {
    for (const LocationId location : locations)
        freed_.set(bit_of(location));
    for (auto& [place, guarantee] : guarantees_.all())
        ++guarantee.releases;
    guarantees_.regather_on(locations);
    needs_pass_ = true;
}

void Backfill::note_anything() {
    freed_.set();
    needs_pass_ = true;
}

void Backfill::plan_vacancies(const Turn& turn) {
    while (PendingRequest* waiter = waiters_.empty() ? nullptr : next_to_plan())
        plan(*waiter, turn);
}

Backfill::Budget Backfill::budget_in_line() const {
    const bool has_few = waiters_.index().lines() + guarantees_.all().size() <= few_lines;
    return {has_few ? slice_misses : 2, slice_turns, placer_.work() + settings_.inline_work};
}

bool Backfill::begin_pass(Budget& budget, const Turn& turn) {
    if (!std::exchange(needs_pass_, false))
        return false;
    const std::optional<QueuePlace> stopped_at = pass(before_all, budget, turn);
    // An unfinished pass goes on, or frequent releases could keep it from the last waiters.
    needs_another_pass_ = stopped_at && cursor_;
    if (!needs_another_pass_)
        cursor_ = stopped_at;
    if (!has_work())
        freed_.reset();
    return !stopped_at;
}

void Backfill::continue_pass(const Turn& turn) {
    Budget budget{slice_misses, slice_turns, placer_.work() + settings_.inline_work};
    if (!cursor_)
        return;
    cursor_ = pass(*cursor_, budget, turn);
    if (!cursor_ && std::exchange(needs_another_pass_, false))
        cursor_ = before_all;
    if (!has_work())
        freed_.reset();
}

/// Gives the waiters after `after` their turns. Returns where it stopped, unless at the end.
std::optional<QueuePlace> Backfill::pass(QueuePlace after, Budget& budget, const Turn& turn) {
    while (!waiters_.empty()) {
        PendingRequest* to_plan = next_to_plan();
        PendingRequest* waiter = to_plan ? to_plan : next_to_try(after);
        if (!waiter)
            break;
        if (budget.misses == 0 || budget.turns == 0 || placer_.work() > budget.until_work)
            return after;
        --budget.turns;
        if (to_plan) {
            plan(*waiter, turn);
        } else {
            after = waiter->place;
            budget.misses -= turn(*waiter, false) ? 0 : 1;
        }
    }
    return std::nullopt;
}

/// Its guarantee may be one too many for its queue, if it outranks another that has one.
void Backfill::plan(PendingRequest& waiter, const Turn& turn) {
    if (turn(waiter, true) || waiter.standing != Standing::guaranteed || waiter.is_advance())
        return;
    const std::set<QueuePlace>& guaranteed = guarantees_.of_queue(QueueKey::of(waiter));
    if (guaranteed.size() > settings_.depth && waiter.place.outranks(*guaranteed.rbegin()))
        guarantees_.withdraw(*guarantees_.all().at(*guaranteed.rbegin()).waiter);
}

/// The first waiter that is among the first `depth` of its queue, and has no guarantee.
PendingRequest* Backfill::next_to_plan() const {
    PendingRequest* first = nullptr;
    for (const QueueKey& queue : waiters_.index().queues()) {
        PendingRequest* waiter = waiters_.index().first_ordinary(queue);
        if (!waiter || (first && first->place < waiter->place))
            continue;
        const std::set<QueuePlace>& guaranteed = guarantees_.of_queue(queue);
        const auto behind = std::distance(guaranteed.upper_bound(waiter->place), guaranteed.end());
        if (queue.is_advance || guaranteed.size() - behind < settings_.depth)
            first = waiter;
    }
    return first;
}

/// The next waiter that has a guarantee, or that the totals do not rule out.
PendingRequest* Backfill::next_to_try(const QueuePlace& after) {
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

PendingRequest* Backfill::next_of(const QueueKey& queue, const QueuePlace& after) {
    const Calendar& calendar = ledger_.calendar();
    Totals free = free_totals(calendar.held_now());
    Totals on_a_host = most_free_on_a_host(calendar.held_now());
    Amount share = largest_gpu_share(calendar.held_now());
    const auto fits_now = [&](const WaitIndex::Least& least) {
        return least.demand.total.fits_in(free) && least.demand.on_one_host.fits_in(on_a_host) &&
               least.demand.gpu_share <= share && (least.demand.locations & freed_).any();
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
        share = largest_gpu_share(left);
    }
    if (guarantees_.anyone_keeps_every_gpu())
        free.gpus = share = 0;
    return waiters_.index().first_after(queue, after, [&](const WaitIndex::Least& least) {
        return fits_now(least) &&
               (least.duration == 0 || least.demand.total.fits_in(calendar.room_until(
                                           now_ + least.duration + settings_.grace)));
    });
}

} // namespace allot::plugin
