#include "plugin/schedule/reclaimer.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace allot::plugin {
namespace {

constexpr std::size_t most_reclaiming_waiters = 8;

} // namespace

void Reclaimer::reclaim() {
    next_deadline_ = never;
    std::vector<Ticket> tickets;
    for (const auto& [place, guarantee] : planning_.guarantees.all()) {
        if (const Time begin = guarantee.waiter->request.begin; begin - settings_.grace > now_)
            next_deadline_ = std::min(next_deadline_, begin - settings_.grace);
        else if (tickets.size() < most_reclaiming_waiters)
            tickets.push_back(guarantee.waiter->ticket);
    }
    for (const Ticket ticket : tickets)
        if (PendingRequest* waiter = planning_.waiters.find(ticket))
            reclaim_for(*waiter);
    if (!tickets.empty() && !(ledger_.preemptible().empty() && ledger_.elastic().empty()))
        next_deadline_ = std::min(next_deadline_, next_chance());
}

bool Reclaimer::is_behind() const {
    return seen_version_ != ledger_.calendar().version() &&
           (!ledger_.elastic().empty() ||
            (!ledger_.preemptible().empty() && !planning_.waiters.empty()));
}

void Reclaimer::catch_up() {
    seen_version_ = ledger_.calendar().version();
    elastic_.tidy();
    reclaim();
    elastic_.offer_idle_nodes();
}

/// When the next booking comes within a grace period of its end. What is not enough now may be
/// then.
Time Reclaimer::next_chance() const {
    const BookingIndex::ByEnd& by_end = ledger_.calendar().index().by_end();
    const auto next = by_end.upper_bound(
        {Moment::after(now_ + settings_.grace), std::numeric_limits<BookingId>::max()});
    if (next == by_end.end())
        return never;
    // Rounding must not make it now, or it would be due for ever.
    return std::max(next->first.first.time - settings_.grace, std::nextafter(now_, never));
}

void Reclaimer::reclaim_for(PendingRequest& waiter) {
    // If elastic allocations could grow at each other's cost, they would never stop.
    const Guarantee* guarantee = planning_.guarantees.find(waiter);
    if (!guarantee || guarantee->start() <= now_ + settings_.grace ||
        (waiter.extends() && ledger_.elastic().contains(waiter.number)))
        return;
    std::vector<Candidate> taken = candidates_for(waiter);
    if (taken.empty() || !place_without(waiter, taken) || place_without(waiter, {}))
        return;

    // The shortest run of candidates that is enough, less those of it that make no difference.
    const auto last =
        std::partition_point(taken.begin(), taken.end() - 1, [&](const Candidate& one) {
            return !place_without(waiter, {taken.data(), &one + 1});
        });
    taken.erase(last + 1, taken.end());
    if (std::vector<Candidate> fewer = those_needed(waiter, taken); place_without(waiter, fewer))
        taken = std::move(fewer);

    std::map<Number, std::vector<LocationId>> hosts;
    for (const auto& [number, host] : taken)
        if (host != no_location)
            hosts[number].push_back(host);
    for (const auto& [number, owed] : hosts)
        elastic_.ask_back(number, owed, waiter.ticket);
    for (const auto& [number, host] : taken)
        if (host == no_location)
            endings_.preempt(number, waiter.number);
    queue_.settle();
}

/// In the order in which they are taken: elastic nodes from the last, and then the lowest
/// priorities, and of those the allocations that have done the least.
std::vector<Reclaimer::Candidate> Reclaimer::candidates_for(const PendingRequest& waiter) {
    std::vector<Candidate> candidates;
    std::optional<Gatherer> wants;
    for (const Number number : ledger_.elastic()) {
        const std::int64_t surplus = number == waiter.number ? 0 : elastic_.surplus_of(number);
        if (surplus <= 0)
            continue;
        if (!wants)
            wants.emplace(*waiter.jobspec(), ledger_.occupancy().cluster_index());
        const std::vector<GrantedHost> hosts = ledger_.at(number).holding.hosts();
        const std::size_t most = candidates.size() + surplus;
        for (auto host = hosts.rbegin(); host != hosts.rend() && candidates.size() < most; ++host)
            if (!wants->holds_on(host->host, ledger_.occupancy().load(host->host)).empty())
                candidates.push_back({number, host->host});
    }
    std::vector<std::tuple<std::int64_t, Time, Number>> lower;
    for (const auto& [priority, number] : ledger_.preemptible()) {
        if (priority >= waiter.priority)
            break;
        if (number != waiter.number && !ledger_.at(number).awaits_steps)
            lower.emplace_back(priority, -ledger_.at(number).terms.start, number);
    }
    std::ranges::sort(lower);
    for (const auto& [priority, start, number] : lower)
        candidates.push_back({number});
    return candidates;
}

/// Puts the candidates back one by one, from the last, and keeps out those that leave no room.
/// It works on a copy of what is free, so that a try costs only what that candidate holds.
std::vector<Reclaimer::Candidate> Reclaimer::those_needed(PendingRequest& waiter,
                                                          std::span<const Candidate> enough) {
    const std::optional<Placement> first = place_without(waiter, enough);
    const std::optional<SizeLimit> most = planning_.planner.allowance(waiter);
    if (!first || !most)
        return {enough.begin(), enough.end()};
    const Window window = window_of(waiter);
    Occupancy left =
        ledger_.calendar().during(window, assuming_gone(waiter, enough), Planner::trial_view);
    std::vector<Hold> used = sorted_holds(ledger_.cluster(), *first);
    std::vector<Candidate> needed;
    for (std::size_t index = enough.size(); index-- > 0;) {
        const Candidate& candidate = enough[index];
        const Allocation& allocation = ledger_.at(candidate.number);
        if (allocation.terms.free_at <= window.from.time)
            continue;
        const std::vector<Hold> holds = left.take_free_part(holds_of(candidate));
        if (!compete(holds, used))
            continue;
        if (const auto other = planning_.placer.place(waiter, left, *most, Placer::Ranges::least)) {
            used = sorted_holds(ledger_.cluster(), *other);
        } else {
            left.give_back(holds);
            needed.push_back(candidate);
        }
    }
    std::ranges::reverse(needed);
    return needed;
}

std::vector<Hold> Reclaimer::holds_of(const Candidate& candidate) const {
    const Allocation& allocation = ledger_.at(candidate.number);
    if (candidate.host == no_location)
        return allocation.holding.holds();
    std::vector<Hold> holds;
    for (const auto& [record, hold, from] : ledger_.calendar().index().on(candidate.host))
        if (record->id == allocation.booking)
            holds.push_back(hold);
    return holds;
}

/// If it starts after the grace period.
Window Reclaimer::window_of(const PendingRequest& waiter) const {
    const Time start = now_ + settings_.grace;
    return {Moment::after(start), planning_.rules.end_of(waiter, start) + settings_.grace};
}

/// What is owed already is gone too.
Assumptions Reclaimer::assuming_gone(const PendingRequest& waiter,
                                     std::span<const Candidate> taken) const {
    Assumptions assumed = planning_.guarantees.assumptions_for(waiter, now_);
    for (const Number number : ledger_.elastic())
        for (const LocationId host : elastic_.owed_by(number))
            assumed.omitted.push_back({ledger_.at(number).booking, host});
    for (const auto& [number, host] : taken)
        assumed.omitted.push_back({ledger_.at(number).booking, host});
    std::ranges::sort(assumed.omitted);
    return assumed;
}

/// Where it would start after the grace period, with `taken` gone.
std::optional<Placement> Reclaimer::place_without(PendingRequest& waiter,
                                                  std::span<const Candidate> taken) {
    const std::optional<SizeLimit> most = planning_.planner.allowance(waiter);
    if (!most)
        return std::nullopt;
    const Assumptions assumed = assuming_gone(waiter, taken);
    const Window window = window_of(waiter);
    for (int round = 0;; ++round) {
        std::optional<Placement> placement = planning_.placer.place(
            waiter, ledger_.calendar().during(window, assumed, Planner::trial_view), *most,
            Placer::Ranges::least);
        if (!placement || !planning_.planner.gathers_more(*placement, assumed, round))
            return placement;
    }
}

} // namespace allot::plugin
