#include "plugin/queue/wait_queue.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::plugin {

WaitQueue::WaitQueue(Ledger& ledger, const Settings& settings, Decisions& decisions,
                     const Time& now, double longest_limit)
    : ledger_(ledger), settings_(settings), decisions_(decisions), now_(now),
      order_(make_order(settings.order, longest_limit)), rules_(ledger, settings),
      placer_(ledger, settings), guarantees_(ledger, waiters_),
      planner_(ledger, settings, rules_, placer_, guarantees_, now),
      backfill_(ledger, settings, waiters_, placer_, guarantees_, planner_, now,
                std::bind_front(&WaitQueue::give_turn, this)),
      diagnosis_(ledger, settings, rules_, waiters_, guarantees_, placer_, planner_, now),
      searches_(ledger, settings, rules_, waiters_, guarantees_, planner_, diagnosis_, now),
      forecast_(ledger, waiters_, guarantees_, placer_, planner_, now),
      plans_(ledger, waiters_, placer_, guarantees_, planner_, now) {}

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
    if (pending.request.immediate && pending.reason.cause != WaitCause::search)
        throw Refusal(PMIX_ERR_RESOURCE_BUSY, describe(pending.reason, now_));
    waiters_.check_room_for(pending, settings_);
    if (!pending.request.immediate)
        decisions_.begins_to_wait(pending);
    start_waiting(pending);
}

void WaitQueue::readmit(std::vector<PendingRequest> all) {
    if (all.empty())
        return;
    for (PendingRequest& pending : all) {
        const auto set_aside = [&](const char* why) { pending.reason = {WaitCause::cluster, why}; };
        pending.is_readmitted = true;
        try {
            admit(pending);
            pending.reason = diagnosis_.first_reason(pending, parent_);
        } catch (const Refusal& refusal) {
            set_aside(refusal.what());
        } catch (const InputError& error) {
            set_aside(error.what());
        }
        give_place(pending);
        if (pending.former.is_overdue)
            pending.place.key = 0;
        add_waiter(pending);
    }
    plans_.restore();
    look_again();
}

void WaitQueue::set_parent(Parent* parent) {
    // It may supply what the cluster lacks for a request from before a restart.
    std::vector<PendingRequest> all = take_all();
    parent_ = parent;
    readmit(std::move(all));
}

void WaitQueue::update_saved() {
    for (const Ticket ticket : waiters_.take_unsaved()) {
        const PendingRequest& waiter = waiters_.at(ticket);
        const auto found = ledger_.requests().find(waiter.number);
        if (found == ledger_.requests().end())
            continue;
        SavedRequest saved = found->second;
        saved.plan = plans_.plan_of(waiter);
        std::erase_if(saved.request.after, [&](const Prerequisite& one) {
            return !waiter.awaited.contains(one.number);
        });
        if (saved != found->second)
            ledger_.save_request(waiter.number, std::move(saved));
    }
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
    give_place(pending);
}

void WaitQueue::give_place(PendingRequest& pending) {
    if (pending.place.arrival == 0) {
        // A request with a begin time is never promoted, so nobody may pass it in the first place.
        const Time key = order_->key(pending);
        pending.place = {0, pending.is_advance() ? 0 : key, ++arrivals_};
    }
    pending.place.minus_priority = -pending.priority;
}

/// If not, it gets its reason.
bool WaitQueue::grant_if_possible(PendingRequest& pending) {
    admit(pending);
    take_in_changes();
    backfill_.plan_vacancies();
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

Refusal WaitQueue::failed_dependency(Number awaited, bool succeeded) {
    return {PMIX_ERR_JOB_CANCELED, fmt::format("it depends on allocation {}, which did not {}",
                                               awaited, succeeded ? "fail" : "succeed")};
}

void WaitQueue::add_waiter(PendingRequest& pending) {
    const bool is_unfit = pending.reason.cause == WaitCause::cluster;
    pending.standing = is_unfit                       ? Standing::unfit
                       : !pending.awaited.empty()     ? Standing::dependent
                       : pending.is_hard              ? Standing::searching
                       : pending.jobspec() != nullptr ? Standing::ordinary
                                                      : Standing::backfill_only;
    PendingRequest& waiter = waiters_.add(std::move(pending));
    if (is_unfit)
        return;
    if (waiter.is_hard)
        searches_.add(waiter);
    tell_parent(waiter);
}

void WaitQueue::start_waiting(PendingRequest& pending) {
    const Ticket ticket = pending.ticket;
    add_waiter(pending);
    backfill_.plan_vacancies();
    // One that has a guarantee now is told with all whose guarantees have changed.
    if (const PendingRequest* still = waiters_.find(ticket);
        still && still->request.watch && still->standing != Standing::guaranteed)
        decisions_.update_watcher(*still, describe_wait(ticket, still->reason), never);
}

PendingRequest WaitQueue::leave(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    searches_.remove(waiter);
    if (waiter.parent_knows)
        parent_->settled(ticket);
    guarantees_.withdraw(waiter);
    return waiters_.take(ticket);
}

void WaitQueue::drop(Ticket ticket, const Refusal& refusal) {
    PendingRequest dropped = leave(ticket);
    // It may have stood for its line, or have had a loan or a part of its user's caps kept for it.
    backfill_.note_anything();
    set_ordinary(waiters_.capped(dropped.payer));
    decisions_.refuse(dropped, refusal);
    if (dropped.directive() == Directive::create && dropped.number != 0)
        note_end(dropped.number, false);
}

std::vector<PendingRequest> WaitQueue::take_all() {
    std::vector<PendingRequest> all;
    while (!waiters_.empty()) {
        const Ticket ticket = waiters_.all().begin()->second;
        Plan plan = plans_.plan_of(waiters_.at(ticket));
        PendingRequest& pending = all.emplace_back(leave(ticket));
        pending.former = std::move(plan);
        pending.queue = nullptr;
        pending.latest_start = never;
        pending.reason = {};
        pending.known.reset();
        pending.reason_version = pending.searched_version = 0;
        pending.is_hard = pending.parent_knows = false;
    }
    return all;
}

void WaitQueue::set_ordinary(const std::vector<Ticket>& tickets) {
    for (const Ticket ticket : tickets) {
        waiters_.set_standing(waiters_.at(ticket), Standing::ordinary);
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
        if (change.extends() && change.standing != Standing::dependent &&
            change.standing != Standing::unfit)
            set_ordinary({ticket});
    }
    set_ordinary(waiters_.capped(terms.owner.uid));
    if (terms.launch)
        reconsider();
}

void WaitQueue::note_end(Number number, bool succeeded) {
    // A chain of dependencies may be longer than the stack is deep.
    for (std::vector<Number> ended{number}; !ended.empty(); succeeded = false) {
        const Number next = ended.back();
        ended.pop_back();
        for (const Ticket ticket : waiters_.awaiting(next)) {
            PendingRequest& waiter = waiters_.at(ticket);
            if (std::ranges::any_of(waiter.request.after, [&](const Prerequisite& one) {
                    return one.number == next && !one.is_met_by(succeeded);
                })) {
                PendingRequest dropped = leave(ticket);
                decisions_.refuse(dropped, failed_dependency(next, succeeded));
                if (dropped.directive() == Directive::create)
                    ended.push_back(dropped.number);
                continue;
            }
            waiters_.drop_awaited(waiter, next);
            if (waiter.awaited.empty() && waiter.standing != Standing::unfit)
                set_ordinary({ticket});
        }
    }
}

void WaitQueue::reconsider() {
    set_ordinary({waiters_.unavailable().begin(), waiters_.unavailable().end()});
    // A cap must not be kept for a waiter that cannot use it any more.
    set_ordinary(waiters_.capped());
}

void WaitQueue::look_again() {
    reconsider();
    for (auto& [place, guarantee] : guarantees_.all())
        guarantee.releases += guarantee.placement.matches.size() + 1;
    backfill_.note_anything();
}

void WaitQueue::note_unavailable(std::vector<Hold> holds) {
    sort_holds(holds);
    guarantees_.displace(nullptr, holds, {});
    guarantees_.withdraw_gathering([&](const Gatherer& gatherer) {
        return gatherer.wants_any_of(holds, ledger_.occupancy());
    });
    backfill_.note_anything();
}

void WaitQueue::set_cluster(std::shared_ptr<const Cluster> cluster) {
    // A gatherer refers to the cluster that it was made for.
    guarantees_.withdraw_gathering([](const Gatherer&) { return true; });
    ledger_.set_cluster(std::move(cluster));
    backfill_.note_anything();
    reconsider();
}

void WaitQueue::take_in_changes() {
    if (const std::vector<Hold> regained = ledger_.take_regained(); !regained.empty())
        guarantees_.displace(nullptr, regained, {});
    if (guarantees_.take_uncapped())
        backfill_.note_anything();
    Calendar& calendar = ledger_.calendar();
    if (!calendar.has_freed() || (waiters_.empty() && !parent_))
        return calendar.forget_freed();
    std::vector<LocationId> freed = calendar.take_freed();
    std::ranges::sort(freed);
    freed.erase(std::unique(freed.begin(), freed.end()), freed.end());
    backfill_.note_freed(freed);
    calendar.forget_freed(); // Gathering has let go of nothing outside these locations.
    if (parent_)
        for (const LocationId location : freed)
            if (ledger_.cluster().is_host(location) && calendar.is_idle(location))
                parent_->idle(location);
}

void WaitQueue::settle() {
    Backfill::Budget budget = backfill_.budget_in_line();
    do
        take_in_changes();
    while (backfill_.begin_pass(budget));
    tell_watchers();
}

void WaitQueue::backfill() {
    settle();
    backfill_.continue_pass();
    tell_watchers();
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
        if (standing == Standing::unavailable)
            waiters_.set_reason(waiter, diagnosis_.first_reason(waiter, parent_));
    } else if (Guarantee* guarantee = guarantees_.find(waiter)) {
        if (waiter.request.watch)
            planner_.bring_forward(*guarantee, false);
    } else if (waiter.extends()) {
        // An early release may have made room for a plan. This pass has gone past it by then.
        waiters_.set_standing(waiter, Standing::ordinary);
    } else if (waiter.reason.cause == WaitCause::resources && !waiter.demand.locations.all()) {
        // It is passed over until its own hosts change, which is right only while they are busy.
        reason_of(waiter.ticket);
    }
    if (waiter.is_hard && waiter.searched_version != ledger_.calendar().version())
        searches_.add(waiter);
}

void WaitQueue::tell_parent(PendingRequest& waiter) {
    if (!parent_ || waiter.parent_knows || !waiter.jobspec() || waiter.request.immediate ||
        !waiter.awaited.empty() || waiter.reason.cause == WaitCause::cap)
        return;
    waiter.parent_knows = true;
    parent_->lacks(waiter.ticket);
}

void WaitQueue::tell_watchers() {
    for (const Ticket ticket : guarantees_.take_changed())
        tell_watcher(ticket);
}

void WaitQueue::tell_watcher(Ticket ticket) {
    const PendingRequest* waiter = waiters_.find(ticket);
    if (!waiter || !waiter->request.watch)
        return;
    const std::string reason = describe_wait(ticket, reason_of(ticket));
    const Guarantee* guarantee = guarantees_.find(*waiter);
    decisions_.update_watcher(*waiter, reason, guarantee ? guarantee->start() : never);
}

std::string WaitQueue::describe_wait(Ticket ticket, const WaitReason& reason) const {
    const std::string progress = parent_ ? parent_->progress(ticket) : "";
    return describe(reason, now_) + (progress.empty() ? "" : "; " + progress);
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
    set_ordinary(waiters_.capped(waiter.payer));
    waiters_.clear_key(waiter);
    backfill_.note_anything();
}

void WaitQueue::meet_deadline() {
    while (next_promotion() <= now_)
        promote(waiters_.at(waiters_.overtakable().begin()->second));
    // If the clock has jumped, a waiter still gets what came free before it timed out.
    if (guarantees_.next_start_after(passed_at_) <= now_) {
        passed_at_ = now_;
        backfill_.note_anything();
    }
    settle();
    const auto& deadlines = waiters_.deadlines();
    if (deadlines.empty() || deadlines.begin()->first > now_)
        return;
    const PendingRequest& waiter = waiters_.at(deadlines.begin()->second);
    const std::string reason = describe_wait(waiter.ticket, reason_of(waiter.ticket));
    drop(waiter.ticket,
         waiter.timeout_at() <= waiter.latest_start
             ? Refusal(PMIX_ERR_TIMEOUT,
                       fmt::format("timed out after {}: {}",
                                   format_duration(waiter.request.timeout), reason))
             : Refusal::too_late("it can no longer end before the cluster's own time is up: " +
                                 reason));
}

const WaitReason& WaitQueue::reason_of(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    const std::uint64_t version = ledger_.calendar().version();
    const bool is_timed =
        waiter.reason.cause == WaitCause::begin || waiter.reason.cause == WaitCause::dependency;
    if (!waiter.is_hard && waiter.standing != Standing::unfit &&
        (std::exchange(waiter.reason_version, version) != version || is_timed))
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

/// The machine has moved on since the search began, so what it found is only a proposal.
void WaitQueue::finish(BackgroundSearch search) {
    if (!waiters_.contains(search.ticket) || waiters_.at(search.ticket).standing == Standing::unfit)
        return;
    drop_if_refused(search.ticket, [&](PendingRequest& waiter) {
        const bool is_immediate = waiter.request.immediate;
        if (waiter.is_readmitted && !is_immediate && !parent_ && search.empty &&
            search.cluster == ledger_.shared_cluster() &&
            search.empty->verdict == Verdict::impossible) {
            guarantees_.withdraw(waiter);
            waiters_.set_reason(waiter, {WaitCause::cluster, search.empty->reason});
            return waiters_.set_standing(waiter, Standing::unfit);
        }
        const bool was_free = searches_.conclude(waiter, search, parent_);
        if (waiter.standing == Standing::searching && waiter.known && !is_immediate)
            set_ordinary({waiter.ticket});
        if (was_free && !give_turn(waiter, false) && is_immediate)
            Searches::check_worth_another(waiter);
    });
    settle();
}

} // namespace allot::plugin
