#include "plugin/queue/wait_queue.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

using Cause = WaitReason::Cause;

/// With up to this many lines, all are tried before the call that freed something returns. With
/// more, that call stops at the second that does not fit, so its cost does not grow with the queue.
constexpr std::size_t few_lines = 8;
/// A slice of backfill stops after this many misses, or this many turns in all.
constexpr std::size_t slice_misses = 16;
constexpr std::size_t slice_turns = 64;
/// How often a request that will not wait is searched for, if others keep taking what was found.
constexpr int most_searches = 3;

} // namespace

WaitQueue::WaitQueue(Ledger& ledger, const Settings& settings, Decisions& decisions,
                     const Time& now)
    : ledger_(ledger), settings_(settings), decisions_(decisions), now_(now),
      order_(make_order(settings.order)), rules_(ledger, settings), placer_(ledger, settings),
      guarantees_(ledger, waiters_), planner_(ledger, settings, rules_, placer_, guarantees_, now),
      backfill_(ledger, settings, waiters_, guarantees_, planner_, now),
      diagnosis_(ledger, settings, rules_, waiters_, guarantees_, placer_, planner_, now),
      forecast_(ledger, waiters_, guarantees_, placer_, planner_, now) {}

template <class Step>
void WaitQueue::drop_if_refused(Ticket ticket, Step step) {
    try {
        step(waiters_.at(ticket));
    } catch (const Refusal& refusal) {
        drop(ticket, refusal);
    } catch (const InputError& error) {
        drop(ticket, Refusal(PMIX_ERR_BAD_PARAM, error.what()));
    }
}

void WaitQueue::submit(PendingRequest& pending) {
    if (grant_if_possible(pending))
        return;
    if (pending.request.immediate && pending.reason.cause != Cause::search)
        throw Refusal(PMIX_ERR_RESOURCE_BUSY, describe(pending.reason, now_));
    check_room_to_wait(pending);
    if (!pending.request.immediate)
        decisions_.begins_to_wait(pending);
    start_waiting(pending);
}

void WaitQueue::readmit(PendingRequest& pending) {
    if (!grant_if_possible(pending))
        start_waiting(pending);
}

std::optional<Placement> WaitQueue::try_now(PendingRequest& dry_run) {
    try {
        admit(dry_run);
    } catch (const Refusal&) {
        return std::nullopt;
    }
    return planner_.start_now(dry_run);
}

void WaitQueue::admit(PendingRequest& pending) {
    if (pending.directive() != Directive::reacquire)
        rules_.apply(pending);
    if (pending.place.arrival == 0)
        pending.place = {0, order_->key(pending), ++arrivals_};
    pending.place.minus_priority = -pending.priority;
}

/// If not, it gets its reason.
bool WaitQueue::grant_if_possible(PendingRequest& pending) {
    admit(pending);
    take_in_changes();
    plan_vacancies();
    std::optional<Placement> placement = planner_.start_now(pending);
    if (placement) {
        grant(pending, std::move(*placement));
    } else {
        pending.reason = diagnosis_.first_reason(pending, parent_);
        pending.reason_version = ledger_.calendar().version();
    }
    return placement.has_value();
}

void WaitQueue::grant(PendingRequest& pending, Placement placement) {
    decisions_.grant(pending, std::move(placement));
    if (pending.directive() != Directive::create && !pending.dry_run)
        note_change(ledger_.at(pending.number).terms);
}

Refusal WaitQueue::failed_dependency(Number awaited) {
    return {PMIX_ERR_JOB_CANCELED,
            fmt::format("it depends on allocation {}, which did not end with a release", awaited)};
}

void WaitQueue::start_waiting(PendingRequest& pending) {
    pending.standing = !pending.awaited.empty()       ? Standing::dependent
                       : pending.is_hard              ? Standing::searching
                       : pending.jobspec() != nullptr ? Standing::ordinary
                                                      : Standing::backfill_only;
    PendingRequest& waiter = waiters_.add(std::move(pending));
    const Ticket ticket = waiter.ticket;
    if (waiter.is_hard)
        search_for(waiter);
    tell_parent(waiter);
    plan_vacancies();
    // One that has a guarantee now is told with all whose guarantees have changed.
    if (const PendingRequest* still = waiters_.find(ticket);
        still && still->request.watch && still->standing != Standing::guaranteed)
        decisions_.update_watcher(*still, never);
}

void WaitQueue::check_room_to_wait(const PendingRequest& pending) const {
    const auto refuse_past = [&](std::int64_t limit, std::string_view who) {
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("it would have to wait, and {} the limit of {} waiting requests",
                                  who, limit));
    };
    if (std::ssize(waiters_.all()) >= settings_.max_waiting)
        refuse_past(settings_.max_waiting, "the server has");
    if (const std::int64_t most = settings_.user_max_waiting;
        most != 0 && waiters_.count_of(pending.who.uid) >= most)
        refuse_past(most, fmt::format("user {} has", pending.who.uid));
    if (waiters_.total_weight() + Waiters::weight(pending) > settings_.max_waiting_bytes)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("it would have to wait, and waiting requests may take only {}",
                                  format_bytes(settings_.max_waiting_bytes)));
}

PendingRequest WaitQueue::leave(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    if (waiter.awaits_search)
        std::erase(to_search_, ticket);
    if (waiter.parent_knows)
        parent_->settled(ticket);
    guarantees_.withdraw(waiter);
    return waiters_.take(ticket);
}

void WaitQueue::drop(Ticket ticket, const Refusal& refusal) {
    PendingRequest dropped = leave(ticket);
    // It may have stood for its line, or have had a loan or a part of its user's caps kept for it.
    needs_pass_ = true;
    backfill_.note_anything();
    set_ordinary(waiters_.capped(dropped.payer));
    decisions_.refuse(dropped, refusal);
    if (dropped.directive() == Directive::create && dropped.number != 0)
        note_end(dropped.number, false);
}

std::vector<PendingRequest> WaitQueue::take_all() {
    std::vector<PendingRequest> all;
    while (!waiters_.empty()) {
        PendingRequest& pending = all.emplace_back(leave(waiters_.all().begin()->second));
        pending.known.reset();
        pending.is_hard = pending.awaits_search = pending.parent_knows = false;
    }
    return all;
}

void WaitQueue::set_ordinary(const std::vector<Ticket>& tickets) {
    for (const Ticket ticket : tickets) {
        waiters_.set_standing(waiters_.at(ticket), Standing::ordinary);
        needs_pass_ = true;
        backfill_.note_anything();
    }
}

void WaitQueue::note_change(const Terms& terms) {
    if (waiters_.empty())
        return;
    for (const Ticket ticket : waiters_.numbered(terms.number)) {
        PendingRequest& change = waiters_.at(ticket);
        guarantees_.withdraw(change);
        change.known.reset();
        if (change.extends() && change.standing != Standing::dependent)
            set_ordinary({ticket});
    }
    set_ordinary(waiters_.capped(terms.owner.uid));
    if (terms.launch)
        reconsider();
}

void WaitQueue::note_end(Number number, bool was_released) {
    // A chain of dependencies may be longer than the stack is deep.
    for (std::vector<Number> ended{number}; !ended.empty(); was_released = false) {
        const Number next = ended.back();
        ended.pop_back();
        for (const Ticket ticket : waiters_.awaiting(next)) {
            PendingRequest& waiter = waiters_.at(ticket);
            if (was_released) {
                waiters_.drop_awaited(waiter, next);
                if (waiter.awaited.empty())
                    set_ordinary({ticket});
                continue;
            }
            PendingRequest dropped = leave(ticket);
            decisions_.refuse(dropped, failed_dependency(next));
            if (dropped.directive() == Directive::create)
                ended.push_back(dropped.number);
        }
    }
}

void WaitQueue::reconsider() {
    set_ordinary({waiters_.unavailable().begin(), waiters_.unavailable().end()});
}

void WaitQueue::withdraw_guarantees(bool all) {
    std::vector<PendingRequest*> holders;
    for (const auto& [place, guarantee] : guarantees_.all())
        if (all || guarantee.gatherer)
            holders.push_back(guarantee.waiter);
    for (PendingRequest* holder : holders)
        guarantees_.withdraw(*holder);
    needs_pass_ = true;
}

/// Returns whether the waiters need a pass.
bool WaitQueue::take_in_changes() {
    if (const std::vector<Hold> regained = ledger_.take_regained(); !regained.empty())
        guarantees_.displace(nullptr, regained, {});
    if (!ledger_.calendar().has_freed())
        return needs_pass_;
    if (waiters_.empty() && !parent_) {
        ledger_.calendar().forget_freed();
        return needs_pass_;
    }
    std::vector<LocationId> freed = ledger_.calendar().take_freed();
    if (!waiters_.empty()) {
        std::ranges::sort(freed);
        freed.erase(std::unique(freed.begin(), freed.end()), freed.end());
        backfill_.note_freed(freed);
        // Gathering has let go of nothing outside these locations.
        ledger_.calendar().forget_freed();
        needs_pass_ = true;
    }
    if (parent_)
        for (const LocationId location : freed)
            if (ledger_.cluster().is_host(location) && ledger_.calendar().is_idle(location))
                parent_->idle(location);
    return needs_pass_;
}

void WaitQueue::settle() {
    Budget budget{waiters_.index().lines() + guarantees_.all().size() <= few_lines ? slice_misses
                                                                                   : 2,
                  slice_turns, placer_.work() + settings_.inline_work};
    while (take_in_changes()) {
        needs_pass_ = false;
        const std::optional<Place> stopped_at = pass(before_all, budget);
        needs_another_pass_ = stopped_at && cursor_;
        if (!needs_another_pass_)
            cursor_ = stopped_at;
        if (stopped_at)
            break;
        if (!needs_pass_)
            backfill_.note_all_tried();
    }
    tell_watchers();
}

bool WaitQueue::has_backfill() const {
    return needs_pass_ || cursor_ || ledger_.calendar().has_freed();
}

void WaitQueue::backfill() {
    settle();
    Budget budget{slice_misses, slice_turns, placer_.work() + settings_.inline_work};
    if (!cursor_ || (cursor_ = pass(*cursor_, budget)))
        return tell_watchers();
    if (std::exchange(needs_another_pass_, false))
        cursor_ = before_all;
    else if (!needs_pass_)
        backfill_.note_all_tried();
    tell_watchers();
}

/// Gives the waiters after `after` their turns. Returns where it stopped, unless at the end.
std::optional<Place> WaitQueue::pass(Place after, Budget& budget) {
    while (!waiters_.empty()) {
        PendingRequest* to_plan = backfill_.next_to_plan();
        PendingRequest* waiter = to_plan ? to_plan : backfill_.next_to_try(after);
        if (!waiter)
            break;
        if (budget.misses == 0 || budget.turns == 0 || placer_.work() > budget.until_work)
            return after;
        if (!to_plan)
            after = waiter->place;
        --budget.turns;
        if (!give_turn(*waiter, to_plan != nullptr) && !to_plan)
            --budget.misses;
    }
    return std::nullopt;
}

/// Nobody may get ahead of a waiter that is due a guarantee.
void WaitQueue::plan_vacancies() {
    while (PendingRequest* waiter = waiters_.empty() ? nullptr : backfill_.next_to_plan())
        give_turn(*waiter, true);
}

/// Returns whether it has been decided.
bool WaitQueue::give_turn(PendingRequest& waiter, bool is_to_plan) {
    const Ticket ticket = waiter.ticket;
    drop_if_refused(ticket, [&](PendingRequest&) {
        if (waiter.extends()) // Its allocation may have changed.
            rules_.apply(waiter);
        std::optional<Placement> placement = planner_.start_now(waiter);
        if (!placement)
            return keep_waiting(waiter, is_to_plan);
        PendingRequest granted = leave(ticket);
        grant(granted, std::move(*placement));
    });
    return waiters_.find(ticket) == nullptr;
}

void WaitQueue::keep_waiting(PendingRequest& waiter, bool is_to_plan) {
    tell_parent(waiter);
    if (is_to_plan) {
        const Standing standing = planner_.plan(waiter);
        waiters_.set_standing(waiter, standing);
        if (standing == Standing::guaranteed)
            backfill_.keep_to_depth(waiter);
        if (standing == Standing::unavailable)
            waiters_.set_reason(waiter, diagnosis_.first_reason(waiter, parent_));
    } else if (Guarantee* guarantee = guarantees_.find(waiter)) {
        if (waiter.request.watch)
            planner_.bring_forward(*guarantee, false);
    } else if (waiter.extends()) {
        // An early release may have made room for a plan. This pass has gone past it by then.
        waiters_.set_standing(waiter, Standing::ordinary);
    } else if (waiter.reason.cause == Cause::resources && !waiter.demand.locations.all()) {
        // It is passed over until its own hosts change, which is right only while they are busy.
        reason_of(waiter.ticket);
    }
    if (waiter.is_hard && waiter.reason_version != ledger_.calendar().version())
        search_for(waiter);
}

void WaitQueue::tell_parent(PendingRequest& waiter) {
    if (!parent_ || waiter.parent_knows || !waiter.jobspec() || waiter.request.immediate ||
        !waiter.awaited.empty() || waiter.request.begin > now_ || waiter.reason.cause == Cause::cap)
        return;
    waiter.parent_knows = true;
    parent_->lacks(waiter.ticket, *waiter.jobspec(), waiter.duration);
}

void WaitQueue::tell_watchers() {
    std::vector<Ticket> changed = guarantees_.take_changed();
    std::ranges::sort(changed);
    changed.erase(std::unique(changed.begin(), changed.end()), changed.end());
    for (const Ticket ticket : changed) {
        const PendingRequest* waiter = waiters_.find(ticket);
        if (!waiter || !waiter->request.watch)
            continue;
        reason_of(ticket);
        const Guarantee* guarantee = guarantees_.find(*waiter);
        decisions_.update_watcher(*waiter, guarantee ? guarantee->start() : never);
    }
}

Time WaitQueue::next_deadline() const {
    const auto& deadlines = waiters_.deadlines();
    return std::min({deadlines.empty() ? never : deadlines.begin()->first,
                     guarantees_.next_start_after(passed_at_), next_promotion()});
}

Time WaitQueue::next_promotion() const {
    const auto& overtakable = waiters_.overtakable();
    return overtakable.empty() ? never : overtakable.begin()->first + order_->patience();
}

void WaitQueue::promote(PendingRequest& waiter) {
    guarantees_.withdraw(waiter);
    waiters_.clear_key(waiter);
    needs_pass_ = true;
    backfill_.note_anything();
}

void WaitQueue::meet_deadline() {
    while (next_promotion() <= now_)
        promote(waiters_.at(waiters_.overtakable().begin()->second));
    // If the clock has jumped, a waiter still gets what came free before it timed out.
    if (guarantees_.next_start_after(passed_at_) <= now_) {
        passed_at_ = now_;
        needs_pass_ = true;
    }
    settle();
    const auto& deadlines = waiters_.deadlines();
    if (deadlines.empty() || deadlines.begin()->first > now_)
        return;
    const PendingRequest& waiter = waiters_.at(deadlines.begin()->second);
    const std::string reason = describe(reason_of(waiter.ticket), now_);
    drop(waiter.ticket,
         waiter.timeout_at() <= waiter.latest_start
             ? Refusal(PMIX_ERR_TIMEOUT,
                       fmt::format("timed out after {}: {}",
                                   format_duration(waiter.request.timeout), reason))
             : Refusal(PMIX_ERR_OUT_OF_RESOURCE,
                       "it can no longer end before the cluster's own time is up: " + reason));
}

const WaitReason& WaitQueue::reason_of(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    const std::uint64_t version = ledger_.calendar().version();
    const bool is_timed =
        waiter.reason.cause == Cause::begin || waiter.reason.cause == Cause::dependency;
    if (!waiter.is_hard && (std::exchange(waiter.reason_version, version) != version || is_timed))
        waiters_.set_reason(waiter, diagnosis_.present_reason(waiter));
    return waiter.reason;
}

Time WaitQueue::start_of(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    if (Guarantee* guarantee = guarantees_.find(waiter))
        planner_.bring_forward(*guarantee, false);
    const Guarantee* guarantee = guarantees_.find(waiter);
    return guarantee ? std::max(guarantee->start(), now_) : forecast_.start_of(waiter);
}

void WaitQueue::search_for(PendingRequest& waiter) {
    if (!std::exchange(waiter.awaits_search, true))
        to_search_.push_back(waiter.ticket);
}

BackgroundSearch WaitQueue::take_search() {
    PendingRequest& waiter = waiters_.at(to_search_.front());
    to_search_.pop_front();
    waiter.awaits_search = false;
    ++waiter.searches;
    SearchOptions options = settings_.search;
    options.most = planner_.allowance(waiter).value_or(rules_.limit(waiter));
    const Calendar& calendar = ledger_.calendar();
    waiter.reason_version = calendar.version();
    return {waiter.ticket,
            ledger_.shared_cluster(),
            calendar.during(planner_.window_now(waiter), guarantees_.assumptions_for(waiter, now_),
                            Planner::now_view),
            *waiter.jobspec(),
            std::move(options),
            rules_.limit(waiter)};
}

void WaitQueue::finish(BackgroundSearch search) {
    if (waiters_.find(search.ticket))
        drop_if_refused(search.ticket, [&](PendingRequest& waiter) { conclude(waiter, search); });
    settle();
}

/// The machine has moved on since the search began, so what it found is only a proposal.
void WaitQueue::conclude(PendingRequest& waiter, BackgroundSearch& search) {
    if (search.cluster != ledger_.shared_cluster() || search.jobspec != *waiter.jobspec())
        return search_for(waiter);
    const bool is_immediate = waiter.request.immediate;
    const bool fits_now = search.now.verdict == Verdict::granted;
    if (fits_now) {
        waiter.known = std::move(search.now.placement);
    } else {
        const bool may_grow = parent_ && !is_immediate && parent_->can_supply(search.jobspec);
        if (!may_grow)
            diagnosis_.refuse_if_hopeless(waiter, *search.empty);
        const bool fits_empty = search.empty->verdict == Verdict::granted;
        if (search.now.verdict == Verdict::undecided && (!fits_empty || is_immediate))
            throw Undecided(search.now.reason);
        if (is_immediate)
            throw Refusal(PMIX_ERR_RESOURCE_BUSY, search.now.reason);
        if (fits_empty && !waiter.known)
            waiter.known = std::move(search.empty->placement);
        if (waiter.reason.cause == Cause::search || waiter.reason.cause == Cause::resources)
            waiters_.set_reason(waiter, {Cause::resources, std::move(search.now.reason)});
    }
    if (waiter.standing == Standing::searching && waiter.known && !is_immediate)
        set_ordinary({waiter.ticket});
    if (!fits_now || give_turn(waiter, false) || !is_immediate)
        return;
    if (!waiter.awaits_search || waiter.searches >= most_searches)
        throw Refusal(PMIX_ERR_RESOURCE_BUSY, "others took each placement as soon as it was found");
}

} // namespace allot::plugin
