#include "plugin/queue/guarantees.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace allot::plugin {
namespace {

/// An advance reservation gives way only to a higher priority.
bool gives_way(const PendingRequest& holder, const PendingRequest& other) {
    return holder.is_advance() || other.is_advance() ? other.priority > holder.priority
                                                     : other.place.outranks(holder.place);
}

/// When the waiter needs a turn: at its start, and at its begin time, since resources may have come
/// free without its start having been brought forward.
std::array<Time, 2> wake_times(const Guarantee& guarantee) {
    const PendingRequest& waiter = *guarantee.waiter;
    return {guarantee.start(), waiter.is_advance() ? waiter.request.begin : never};
}

void omit(const Guarantee& guarantee, Assumptions& assumed) {
    for (const BookingId booking : guarantee.bookings)
        if (!assumed.omits(booking))
            assumed.omit(booking);
}

} // namespace

Guarantee* Guarantees::find(const PendingRequest& pending) {
    return pending.standing == Standing::guaranteed ? &all_.at(pending.place) : nullptr;
}

const Guarantee* Guarantees::find(const PendingRequest& pending) const {
    return pending.standing == Standing::guaranteed ? &all_.at(pending.place) : nullptr;
}

Time Guarantees::next_start_after(Time now) const {
    const auto next = starts_.upper_bound(now);
    return next == starts_.end() ? never : *next;
}

void Guarantees::reserve(PendingRequest& waiter, const Fit& fit, const Size& size) {
    const Window& window = fit.window;
    std::vector<Hold> holds = holds_of(ledger_.cluster(), fit.placement);
    displace(&waiter, holds, window);
    Guarantee& guarantee = add(waiter, window, size);
    guarantee.placement = fit.placement;
    const Amount cores = totals_of(ledger_.occupancy().cluster_index(), holds).cores;
    const auto book = [&](Time from, std::vector<Hold> booked) {
        guarantee.bookings.push_back(ledger_.calendar().book(
            {BookingKind::reservation, waiter.number, from, window.until, cores},
            std::move(booked)));
        by_booking_[guarantee.bookings.back()] = &guarantee;
    };
    book(window.from.time, std::move(holds));
    // More time is promised for what the allocation has already, too.
    if (const Allocation* extended = waiter.extends() ? &ledger_.at(waiter.number) : nullptr;
        extended && extended->terms.free_at < window.until)
        book(extended->terms.free_at, extended->holding.owned_holds());
}

void Guarantees::start_gathering(PendingRequest& waiter, const Size& size) {
    Guarantee& guarantee = add(waiter, {eventually}, size);
    guarantee.gatherer =
        std::make_unique<Gatherer>(*waiter.jobspec(), ledger_.occupancy().cluster_index());
    const Time from = waiter.is_advance() ? waiter.request.begin : -never;
    guarantee.bookings = {
        ledger_.calendar().book({BookingKind::gathered, waiter.number, from}, {})};
    gathering_.insert(waiter.place);
}

void Guarantees::resume(PendingRequest& waiter, const SavedPlan& plan) {
    Guarantee& guarantee = *find(waiter);
    guarantee.serial = plan.serial;
    last_serial_ = std::max(last_serial_, plan.serial);
    guarantee.has_new_tie = plan.has_new_tie;
    for (const std::string& name : plan.gathered_on)
        if (const std::optional<LocationId> host = ledger_.cluster().find_host(name);
            host && guarantee.gatherer)
            gather_on(guarantee, *host);
}

Guarantee& Guarantees::add(PendingRequest& waiter, const Window& window, const Size& size) {
    Guarantee* old = find(waiter);
    Guarantee added{&waiter, old && !old->gatherer ? old->serial : ++last_serial_, window, size};
    if (!old || old->start() != added.start())
        changed_.insert(waiter.ticket);
    if (old)
        remove(*old);
    waiters_.set_standing(waiter, Standing::guaranteed);
    waiters_.note_unsaved(waiter);
    by_queue_[QueueKey::of(waiter)].insert(waiter.place);
    for (const Time time : wake_times(added))
        starts_.insert(time);
    return all_[waiter.place] = std::move(added);
}

void Guarantees::withdraw(PendingRequest& waiter) {
    if (Guarantee* guarantee = find(waiter)) {
        remove(*guarantee);
        waiters_.set_standing(waiter, Standing::ordinary);
        waiters_.note_unsaved(waiter);
        // Its size counted against its user's caps, and may have kept others from their turn.
        for (const Ticket ticket : waiters_.capped(waiter.payer)) {
            waiters_.set_standing(waiters_.at(ticket), Standing::ordinary);
            has_uncapped_ = true;
        }
        changed_.insert(waiter.ticket);
    }
}

void Guarantees::remove(Guarantee& guarantee) {
    const QueuePlace place = guarantee.waiter->place;
    for (const BookingId booking : guarantee.bookings) {
        ledger_.calendar().cancel(booking);
        by_booking_.erase(booking);
    }
    by_queue_[QueueKey::of(*guarantee.waiter)].erase(place);
    gathering_.erase(place);
    for (const Time time : wake_times(guarantee))
        starts_.erase(starts_.find(time));
    all_.erase(place);
}

void Guarantees::displace(const PendingRequest* winner, std::span<const Hold> holds,
                          const Window& window) {
    if (all_.empty() || (winner && !winner->place.outranks(all_.rbegin()->first)))
        return;
    std::vector<PendingRequest*> losers;
    for (const BookingIndex::Record* record : ledger_.calendar().in_the_way(holds, window, {}))
        if (const auto found = by_booking_.find(record->id); found != by_booking_.end())
            if (PendingRequest* holder = found->second->waiter;
                !winner || gives_way(*holder, *winner))
                losers.push_back(holder);
    for (PendingRequest* loser : losers)
        withdraw(*loser);
}

void Guarantees::withdraw_gathering(const std::function<bool(const Gatherer&)>& is_affected) {
    for (const QueuePlace& place : std::set(gathering_))
        if (const Guarantee& guarantee = all_.at(place); is_affected(*guarantee.gatherer))
            withdraw(*guarantee.waiter);
}

void Guarantees::displace_from_caps(const PendingRequest& winner) {
    std::vector<PendingRequest*> losers;
    for (const auto& [place, guarantee] : all_)
        if (guarantee.waiter->payer == winner.payer && gives_way(*guarantee.waiter, winner))
            losers.push_back(guarantee.waiter);
    has_uncapped_ = has_uncapped_ || !losers.empty();
    for (PendingRequest* loser : losers)
        withdraw(*loser);
}

void Guarantees::note_end_at(Time time) {
    if (time == never || !starts_.contains(time))
        return;
    for (auto& [place, guarantee] : all_)
        if (guarantee.start() == time) {
            guarantee.has_new_tie = true;
            ++guarantee.releases;
            waiters_.note_unsaved(*guarantee.waiter);
        }
}

Assumptions Guarantees::assumptions_for(const PendingRequest& pending, Time now) const {
    Assumptions assumed;
    const Guarantee* own = find(pending);
    if (own)
        omit(*own, assumed);
    for (auto last = all_.rbegin(); last != all_.rend() && pending.place.outranks(last->first);
         ++last)
        if (gives_way(*last->second.waiter, pending))
            omit(last->second, assumed);

    // A holder that is being waited for may grow, or each of the two could wait for the other.
    const Allocation* extended = pending.extends() ? &ledger_.at(pending.number) : nullptr;
    for (const QueuePlace& place : gathering_)
        if (const Guarantee& gathering = all_.at(place);
            (own && pending.place < place) ||
            (extended &&
             gathering.gatherer->wants_any_of(extended->holding.holds(), ledger_.occupancy())))
            omit(gathering, assumed);
    if (own && !own->gatherer)
        omit_gathering_on(*own, now, assumed);

    for (const Ticket ticket : waiters_.changes())
        if (const PendingRequest& change = waiters_.at(ticket);
            change.directive() == Directive::reacquire)
            assumed.recalled.push_back(change.number);
    if (extended)
        assumed.recalled.push_back(pending.number);
    return assumed;
}

/// Gathering that began after a reservation was made may overlap it. It must then not keep that
/// waiter from its own locations, or the two would wait for each other.
void Guarantees::omit_gathering_on(const Guarantee& reserved, Time now,
                                   Assumptions& assumed) const {
    for (const QueuePlace& place : gathering_) {
        const Guarantee& gathering = all_.at(place);
        if (assumed.omits(gathering.bookings[0]) ||
            (gathering.serial < reserved.serial && now < reserved.start()))
            continue;
        const BookingIndex::Record& record = *ledger_.calendar().index().find(reserved.bookings[0]);
        for (const LocationId location : record.locations)
            assumed.omit(gathering.bookings[0], location);
    }
}

Usage Guarantees::usage_for(const PendingRequest& pending) const {
    Usage usage = ledger_.usage(pending.payer);
    const auto add = [&](const PendingRequest& other, const Size& size) {
        usage = {usage.size + size, usage.allocations + (other.extends() ? 0 : 1)};
    };
    for (const auto& [place, guarantee] : all_)
        if (const PendingRequest& other = *guarantee.waiter;
            other.payer == pending.payer && place != pending.place && !gives_way(other, pending))
            add(other, guarantee.size);
    if (const PendingRequest* claimant = claimant_ahead_of(pending))
        add(*claimant, claimant->claim);
    return usage;
}

/// A guarantee is never taken back for it. Nor is an extension held up, since the claimant may be
/// waiting for that very allocation to end.
const PendingRequest* Guarantees::claimant_ahead_of(const PendingRequest& pending) const {
    const PendingRequest* first = waiters_.first_capped(pending.payer);
    return first && first->place < pending.place && !pending.extends() && !find(pending) ? first
                                                                                         : nullptr;
}

bool Guarantees::gather_on(std::span<const LocationId> locations, const Assumptions& assumed) {
    bool has_changed = false;
    for (const QueuePlace& place : gathering_)
        if (Guarantee& guarantee = all_.at(place); !assumed.omits(guarantee.bookings[0]))
            for (const LocationId location : locations)
                has_changed |= gather_on(guarantee, location);
    return has_changed;
}

bool Guarantees::anyone_keeps_every_gpu() const {
    return std::ranges::any_of(gathering_, [&](const QueuePlace& place) {
        const Guarantee& guarantee = all_.at(place);
        return guarantee.gatherer->keeps_every_gpu() && !guarantee.waiter->is_advance();
    });
}

void Guarantees::regather_on(std::span<const LocationId> locations) {
    for (const QueuePlace& place : gathering_)
        for (const LocationId location : locations)
            if (Guarantee& guarantee = all_.at(place); guarantee.gathered.contains(location))
                gather_on(guarantee, location);
}

bool Guarantees::gather_on(Guarantee& guarantee, LocationId location) {
    Assumptions assumed;
    for (auto later = gathering_.find(guarantee.waiter->place); later != gathering_.end(); ++later)
        omit(all_.at(*later), assumed);
    std::vector<Hold> others;
    add_booked(ledger_.calendar().index(), location, {}, assumed, others);
    if (!scratch_ || &scratch_->cluster() != &ledger_.cluster())
        scratch_.emplace(ledger_.shared_cluster());
    scratch_->set_load(location, others);

    std::vector<Hold> holds = guarantee.gatherer->holds_on(location, scratch_->load(location));
    const auto known = guarantee.gathered.find(location);
    if (known == guarantee.gathered.end() ? holds.empty() : holds == known->second)
        return false;
    if (known == guarantee.gathered.end())
        waiters_.note_unsaved(*guarantee.waiter);
    std::vector<Hold>& kept = guarantee.gathered[location];
    ledger_.calendar().change(guarantee.bookings[0], kept, holds);
    kept = std::move(holds);
    return true;
}

} // namespace allot::plugin
