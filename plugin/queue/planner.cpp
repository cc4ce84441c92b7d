#include "plugin/queue/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <utility>

namespace allot::plugin {
namespace {

using Ranges = Placer::Ranges;

/// One release pays for planning so many matches of a placement again.
constexpr std::size_t matches_per_release = 128;
/// No more reservations than this are moved aside for one request.
constexpr std::size_t most_moved = 8;
/// Only so many guarantees are brought forward unasked. Each costs a search through all the others.
constexpr std::size_t most_brought_forward = 128;
/// Queues beyond this many share the calendar's views.
constexpr std::size_t most_queue_views = 8;

void set_kind(FitQuery& query, Jobspec jobspec, const SizeLimit& most) {
    jobspec.duration = 0;
    if (Count& count = jobspec.resources.front().count; !count.is_range())
        query.count = std::exchange(count, Count::exactly(1)).min;
    query.kind = fmt::format("{} {} {} {}", to_json(jobspec), most.nodes, most.cores, most.gpus);
}

} // namespace

Window Planner::window_now(const PendingRequest& pending) const {
    const Time end = rules_.end_of(pending, now_);
    // A start that is a moment late keeps its window, or it would run into the next reservation.
    const Guarantee* own = guarantees_.find(pending);
    return {present, own && own->start() <= now_ ? own->window.until : end + settings_.grace, end};
}

double Planner::length_of(const PendingRequest& pending) const {
    return pending.duration > 0 ? pending.duration + settings_.grace : never;
}

std::optional<SizeLimit> Planner::allowance(const PendingRequest& pending) const {
    return settings_.caps_users() ? rules_.allowance(pending, guarantees_.usage_for(pending))
                                  : rules_.limit(pending);
}

std::optional<Placement> Planner::start_now(PendingRequest& pending) {
    if (pending.directive() == Directive::reacquire)
        return can_reacquire(pending) ? std::optional(Placement{}) : std::nullopt;
    const std::optional<SizeLimit> most = allowance(pending);
    if (!most || pending.request.begin > now_ || !pending.awaited.empty())
        return std::nullopt;
    std::optional<Placement> placement =
        pending.jobspec() ? placer_.place(pending, ledger_.occupancy(), *most, Ranges::grown)
                          : Placement{};
    if (!placement)
        return std::nullopt;

    bring_forward_ahead_of(&pending);
    if (against_more_time(pending))
        return std::nullopt;
    if (pending.jobspec())
        placement = place_beside_bookings(pending, *most, std::move(*placement));
    if (placement && !pending.dry_run && !guarantees_.empty()) {
        if (settings_.caps_users())
            guarantees_.displace_from_caps(pending);
        guarantees_.displace(&pending, holds_of(ledger_.cluster(), *placement),
                             window_now(pending));
        if (pending.extends() && pending.duration > 0)
            guarantees_.displace(&pending, ledger_.at(pending.number).holding.owned_holds(),
                                 window_now(pending));
        guarantees_.note_end_at(window_now(pending).until);
    }
    return placement;
}

std::optional<Placement> Planner::place_beside_bookings(PendingRequest& pending,
                                                        const SizeLimit& most, Placement on_held) {
    const Window window = window_now(pending);
    Assumptions assumed = guarantees_.assumptions_for(pending, now_);
    std::vector<Hold> kept_longer;
    if (pending.extends() && pending.duration > 0) {
        const Allocation& extended = ledger_.at(pending.number);
        kept_longer = extended.holding.holds();
        assumed.added.push_back(
            {{BookingKind::reservation, pending.number, extended.terms.free_at, window.until},
             kept_longer});
    }
    std::optional<Placement> placement = std::move(on_held);
    for (int round = 0;; ++round) {
        const Occupancy& occupancy = ledger_.calendar().during(window, assumed, now_view);
        if (&occupancy != &ledger_.occupancy())
            placement = placer_.place(pending, occupancy, most, Ranges::grown);
        if (!placement)
            return place_by_moving(pending, most, assumed);
        if (!gathers_more(*placement, assumed, round))
            return placement;
    }
}

/// A reservation promises a time and not a place, so it moves aside if it can keep its time.
std::optional<Placement> Planner::place_by_moving(PendingRequest& pending, const SizeLimit& most,
                                                  const Assumptions& assumed) {
    const Calendar& calendar = ledger_.calendar();
    const Window window = window_now(pending);
    if (assumed.omitted.empty() && !pending.demand.total.fits_in(calendar.room_until(window.until)))
        return std::nullopt;
    std::vector<Guarantee*> movable;
    Assumptions without = assumed;
    for (auto& [place, guarantee] : guarantees_.all()) {
        if (guarantee.start() <= now_ || guarantee.start() >= window.until ||
            guarantee.bookings.size() > 1 || assumed.omits(guarantee.bookings[0]))
            continue;
        movable.push_back(&guarantee);
        without.omit(guarantee.bookings[0]);
        if (movable.size() == most_moved)
            break;
    }
    if (movable.empty())
        return std::nullopt;
    std::optional<Placement> placement;
    for (int round = 0; round == 0 || gathers_more(*placement, without, round); ++round) {
        placement = placer_.place(pending, calendar.during(window, without, movable_view), most,
                                  Ranges::least);
        if (!placement)
            return std::nullopt;
    }

    std::deque<std::vector<Hold>> holds{sorted_holds(ledger_.cluster(), *placement)};
    Assumptions trial{.added = assumed.added};
    trial.added.push_back(
        {{BookingKind::allocation, pending.number, -never, window.until}, holds[0]});
    if (const Guarantee* own = guarantees_.find(pending))
        for (const BookingId booking : own->bookings)
            trial.omit(booking);
    const auto in_the_way = calendar.in_the_way(holds[0], window, assumed);
    std::vector<std::pair<PendingRequest*, Fit>> moves;
    for (Guarantee* guarantee : movable) {
        if (std::ranges::count(in_the_way, guarantee->bookings[0], &BookingIndex::Record::id) == 0)
            continue;
        PendingRequest& waiter = *guarantee->waiter;
        trial.omit(guarantee->bookings[0]);
        const std::optional<SizeLimit> bound = allowance(waiter);
        const Occupancy& then = calendar.during(guarantee->window, trial, view_of(waiter));
        std::optional<Placement> moved =
            bound ? placer_.place(waiter, then, *bound, Ranges::least) : std::nullopt;
        if (!moved || size_for_caps(waiter, *moved) != guarantee->size ||
            gathers_more(*moved, guarantees_.assumptions_for(waiter, now_), 0))
            return std::nullopt;
        trial.added.push_back({calendar.index().find(guarantee->bookings[0])->booking,
                               holds.emplace_back(sorted_holds(ledger_.cluster(), *moved))});
        moves.emplace_back(&waiter, Fit{guarantee->window, std::move(*moved)});
    }
    if (pending.dry_run)
        return placement;
    for (const auto& [waiter, fit] : moves)
        guarantees_.reserve(*waiter, fit, size_for_caps(*waiter, fit.placement));
    // Its ranges can grow now that the way is clear.
    std::optional<Placement> grown =
        placer_.place(pending, calendar.during(window, assumed, now_view), most, Ranges::grown);
    return grown && !gathers_more(*grown, assumed, 0) ? std::move(grown) : std::move(placement);
}

/// A request that keeps running into such claims has them booked everywhere at once.
bool Planner::gathers_more(const Placement& placement, const Assumptions& assumed, int round) {
    if (!guarantees_.anyone_gathers())
        return false;
    std::vector<LocationId> locations;
    for (const Hold& hold : sorted_holds(ledger_.cluster(), placement))
        if (locations.empty() || locations.back() != hold.location)
            locations.push_back(hold.location);
    if (!guarantees_.gather_on(locations, assumed))
        return false;
    if (constexpr int patient_rounds = 3; round == patient_rounds) {
        locations.resize(ledger_.cluster().locations().size());
        std::iota(locations.begin(), locations.end(), 0);
        guarantees_.gather_on(locations, assumed);
    }
    return true;
}

const Booking* Planner::against_more_time(const PendingRequest& extension) const {
    const Allocation* extended = rules_.extended_by(extension);
    if (!extended || extension.duration == 0 || extended->terms.end == never)
        return nullptr;
    const Calendar& calendar = ledger_.calendar();
    const Window window = window_now(extension);
    Assumptions assumed = guarantees_.assumptions_for(extension, now_);
    // Its own loans are not in its way, and a start that is unknown cannot be put off.
    assumed.recalled.clear();
    for (const BookingId loan : extended->loan_bookings)
        assumed.omit(loan);
    for (const auto& [place, guarantee] : guarantees_.all())
        if (guarantee.gatherer && !assumed.omits(guarantee.bookings[0]))
            assumed.omit(guarantee.bookings[0]);

    for (const Loan& loan : extended->holding.loans())
        if (const auto found = calendar.in_the_way(loan.holds, window, assumed); !found.empty())
            return &found[0]->booking;
    const std::vector<Hold> holds = extended->holding.holds();
    const auto found = calendar.in_the_way(holds, window, assumed);
    assumed.omit(extended->booking);
    // Two bookings of one pool are in each other's way only if the pool is too small for both.
    return found.empty() || calendar.during(window, assumed, trial_view).can_take(holds)
               ? nullptr
               : &found[0]->booking;
}

/// A lender comes before every waiter, since nobody plans on a loan.
bool Planner::can_reacquire(const PendingRequest& pending) const {
    const Allocation& lender = ledger_.at(pending.number);
    if (lender.loan_bookings.empty())
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("allocation {} has lent nothing", pending.number));
    const Holding next = lender.holding.reacquired(ledger_.cluster(), pending.request.part,
                                                   pending.counts_threads(lender.terms));
    Assumptions assumed;
    assumed.omit(lender.booking);
    for (const BookingId loan : lender.loan_bookings)
        assumed.omit(loan);
    return ledger_.calendar()
        .during({present, -never, lender.terms.end}, assumed, trial_view)
        .can_take(next.holds());
}

FitQuery Planner::fit_query(PendingRequest& pending, const SizeLimit& most) {
    FitQuery query{.not_before = std::max(now_, pending.request.begin),
                   .before = Moment::before(pending.latest_start),
                   .need = pending.demand.total,
                   .assumed = guarantees_.assumptions_for(pending, now_),
                   .view = view_of(pending),
                   .place = [this, &pending, most](const Occupancy& occupancy) {
                       return placer_.place(pending, occupancy, most, Ranges::least);
                   }};
    if (const Allocation* extended = rules_.extended_by(pending)) {
        query.cut_off = rules_.end_of(pending, now_) + settings_.grace;
        query.before = std::min(query.before, Moment::before(extended->terms.end));
    } else {
        query.length = length_of(pending);
        // Only advance reservations are guaranteed in any number, and so fill the calendar.
        if (pending.is_advance() && !pending.is_hard)
            set_kind(query, *pending.jobspec(), most);
    }
    return query;
}

bool Planner::reserve(PendingRequest& waiter, const FitQuery& query) {
    for (int round = 0;; ++round) {
        const std::optional<Fit> fit = first_fit(ledger_.calendar(), query);
        if (!fit)
            return false;
        if (gathers_more(fit->placement, query.assumed, round))
            continue;
        guarantees_.reserve(waiter, *fit, size_for_caps(waiter, fit->placement));
        if (settings_.caps_users())
            guarantees_.displace_from_caps(waiter);
        return true;
    }
}

Standing Planner::plan(PendingRequest& waiter) {
    const std::optional<SizeLimit> most = allowance(waiter);
    waiter.claim = {};
    if (!most)
        return Standing::capped;
    if (against_more_time(waiter))
        return Standing::backfill_only;
    FitQuery query = fit_query(waiter, *most);
    // It goes before those behind it who gather, as it will once it has its guarantee.
    for (auto later = guarantees_.all().upper_bound(waiter.place);
         guarantees_.anyone_gathers() && later != guarantees_.all().end(); ++later)
        if (later->second.gatherer && !query.assumed.omits(later->second.bookings[0]))
            query.assumed.omit(later->second.bookings[0]);
    if (reserve(waiter, query))
        return Standing::guaranteed;

    const Occupancy& in_the_end = eventually_for(waiter);
    const std::optional<Placement> placement =
        placer_.place(waiter, in_the_end, *most, Ranges::least);
    if (!placement && waiter.is_hard && !waiter.known)
        return Standing::searching;
    if (!placement) {
        const std::optional<Placement> uncapped =
            settings_.caps_users()
                ? placer_.place(waiter, in_the_end, rules_.limit(waiter), Ranges::least)
                : std::nullopt;
        if (uncapped)
            waiter.claim = size_for_caps(waiter, *uncapped);
        return uncapped ? Standing::capped : Standing::unavailable;
    }
    // Nothing is kept for an extension whose allocation may well end first.
    if (waiter.extends() && ledger_.at(waiter.number).terms.end != never)
        return Standing::backfill_only;
    guarantees_.start_gathering(waiter, size_for_caps(waiter, *placement));
    if (settings_.caps_users())
        guarantees_.displace_from_caps(waiter);
    return Standing::guaranteed;
}

void Planner::bring_forward(Guarantee& guarantee, bool at_any_cost) {
    if (guarantee.releases == 0 || guarantee.start() <= now_ ||
        (!at_any_cost &&
         guarantee.releases * matches_per_release < guarantee.placement.matches.size()))
        return;
    guarantee.releases = 0;
    PendingRequest& waiter = *guarantee.waiter;
    const std::optional<SizeLimit> most = allowance(waiter);
    if (!most)
        return;
    FitQuery query = fit_query(waiter, *most);
    query.before = std::min(query.before, std::exchange(guarantee.has_new_tie, false)
                                              ? Moment::after(guarantee.start())
                                              : guarantee.window.from);
    query.is_late = true;
    reserve(waiter, query);
}

/// A request that ends before a guaranteed start takes nothing from it for good. One that ends
/// later must not get what that waiter could use to start sooner.
void Planner::bring_forward_ahead_of(const PendingRequest* pending) {
    std::map<QueuePlace, Guarantee>& all = guarantees_.all();
    if (all.empty())
        return;
    const Time until = pending ? window_now(*pending).until : -never;
    auto next = all.begin();
    for (std::size_t count = 0; count < most_brought_forward && next != all.end() &&
                                (!pending || next->first < pending->place);
         ++count) {
        const QueuePlace place = next->first;
        const bool may_move = next->second.releases > 0;
        bring_forward(next->second, next->second.start() < until);
        next = may_move ? all.upper_bound(place) : std::next(next);
    }
}

const Occupancy& Planner::eventually_for(const PendingRequest& pending,
                                         std::span<const Number> lasting) const {
    std::deque<std::vector<Hold>> holds;
    Assumptions assumed;
    const auto add = [&](Number number) {
        if (!ledger_.at(number).terms.launch)
            assumed.added.push_back({{BookingKind::launch, number},
                                     holds.emplace_back(ledger_.at(number).holding.owned_holds())});
    };
    std::ranges::for_each(lasting, add);
    if (pending.extends())
        add(pending.number);
    return ledger_.calendar().during({eventually}, assumed, eventual_view);
}

Size Planner::size_for_caps(const PendingRequest& waiter, const Placement& placement) const {
    return settings_.caps_users() ? rules_.growth(waiter, placement) : Size{};
}

Calendar::ViewName Planner::view_of(const PendingRequest& pending) const {
    const std::size_t queue =
        pending.queue ? pending.queue - ledger_.configuration().queues.data() : 0;
    return queue_views + queue % most_queue_views;
}

} // namespace allot::plugin
