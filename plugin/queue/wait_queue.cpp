#include "plugin/queue/wait_queue.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::plugin {

WaitQueue::WaitQueue(Planning& planning, Retries& retries, WaitStatus& status, Decisions& decisions)
    : planning_(planning), retries_(retries), status_(status), decisions_(decisions),
      searches_(ledger_, planning.settings, planning.rules, waiters_, guarantees_, planning.planner,
                planning.diagnosis, now_) {}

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
    waiters_.check_room_for(pending, planning_.settings);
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
            planning_.arrivals.admit(pending);
            pending.reason = planning_.diagnosis.first_reason(pending, planning_.provider);
        } catch (const Refusal& refusal) {
            set_aside(refusal.what());
        } catch (const InputError& error) {
            set_aside(error.what());
        }
        planning_.arrivals.give_place(pending);
        if (pending.former.is_overdue)
            pending.place.key = 0;
        add_waiter(pending);
    }
    planning_.plans.restore();
    retries_.look_again();
}

/// If not, it gets its reason.
bool WaitQueue::grant_if_possible(PendingRequest& pending) {
    planning_.arrivals.admit(pending);
    retries_.take_in_changes();
    backfill_.plan_vacancies(turn_);
    std::optional<Placement> placement = planning_.planner.start_now(pending);
    if (placement) {
        grant(pending, std::move(*placement));
    } else {
        pending.reason = planning_.diagnosis.first_reason(pending, planning_.provider);
        pending.reason_version = ledger_.calendar().version();
    }
    return placement.has_value();
}

void WaitQueue::grant(PendingRequest& pending, Placement placement) {
    decisions_.grant(pending, std::move(placement));
    if (pending.directive() != Directive::create && !pending.dry_run)
        retries_.note_change(ledger_.at(pending.number).terms);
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
    backfill_.plan_vacancies(turn_);
    // One that has a guarantee now is told with all whose guarantees have changed.
    if (const PendingRequest* still = waiters_.find(ticket);
        still && still->request.watch && still->standing != Standing::guaranteed)
        decisions_.update_watcher(*still, status_.describe_wait(ticket, still->reason), never);
}

PendingRequest WaitQueue::leave(Ticket ticket) {
    PendingRequest& waiter = waiters_.at(ticket);
    searches_.remove(waiter);
    if (waiter.parent_knows)
        planning_.provider->settled(ticket);
    guarantees_.withdraw(waiter);
    return waiters_.take(ticket);
}

void WaitQueue::drop(Ticket ticket, const Refusal& refusal) {
    PendingRequest dropped = leave(ticket);
    // It may have stood for its line, or have had a loan or a part of its user's caps kept for it.
    backfill_.note_anything();
    retries_.set_ordinary(waiters_.capped(dropped.payer));
    decisions_.refuse(dropped, refusal);
    if (dropped.directive() == Directive::create && dropped.number != 0)
        note_end(dropped.number, false);
}

std::vector<PendingRequest> WaitQueue::take_all() {
    std::vector<PendingRequest> all;
    while (!waiters_.empty()) {
        const Ticket ticket = waiters_.all().begin()->second;
        SavedPlan plan = planning_.plans.plan_of(waiters_.at(ticket));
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
                retries_.set_ordinary({ticket});
        }
    }
}

void WaitQueue::settle() {
    Backfill::Budget budget = backfill_.budget_in_line();
    do
        retries_.take_in_changes();
    while (backfill_.begin_pass(budget, turn_));
    status_.tell_watchers();
}

void WaitQueue::backfill() {
    settle();
    backfill_.continue_pass(turn_);
    status_.tell_watchers();
}

/// Returns whether it has been decided.
bool WaitQueue::give_turn(PendingRequest& waiter, bool is_to_plan) {
    const Ticket ticket = waiter.ticket;
    drop_if_refused(ticket, [&](PendingRequest&) {
        if (waiter.extends()) // Its allocation may have changed.
            planning_.rules.apply(waiter);
        std::optional<Placement> placement = planning_.planner.start_now(waiter);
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
        const Standing standing = planning_.planner.plan(waiter);
        waiters_.set_standing(waiter, standing);
        if (standing == Standing::unavailable)
            waiters_.set_reason(waiter,
                                planning_.diagnosis.first_reason(waiter, planning_.provider));
    } else if (Guarantee* guarantee = guarantees_.find(waiter)) {
        if (waiter.request.watch)
            planning_.planner.bring_forward(*guarantee, false);
    } else if (waiter.extends()) {
        // An early release may have made room for a plan. This pass has gone past it by then.
        waiters_.set_standing(waiter, Standing::ordinary);
    } else if (waiter.reason.cause == WaitCause::resources && !waiter.demand.locations.all()) {
        // It is passed over until its own hosts change, which is right only while they are busy.
        status_.reason_of(waiter.ticket);
    }
    if (waiter.is_hard && waiter.searched_version != ledger_.calendar().version())
        searches_.add(waiter);
}

void WaitQueue::tell_parent(PendingRequest& waiter) {
    if (!planning_.provider || waiter.parent_knows || !waiter.jobspec() ||
        waiter.request.immediate || !waiter.awaited.empty() ||
        waiter.reason.cause == WaitCause::cap)
        return;
    waiter.parent_knows = true;
    planning_.provider->lacks(waiter.ticket);
}

Time WaitQueue::next_deadline() const {
    const auto& deadlines = waiters_.deadlines();
    return std::min({deadlines.empty() ? never : deadlines.begin()->first,
                     guarantees_.next_start_after(passed_at_), next_promotion()});
}

Time WaitQueue::next_promotion() const {
    const auto& overtakable = waiters_.overtakable();
    return overtakable.empty() ? never
                               : overtakable.begin()->first + planning_.arrivals.order().patience();
}

void WaitQueue::promote(PendingRequest& waiter) {
    guarantees_.withdraw(waiter);
    retries_.set_ordinary(waiters_.capped(waiter.payer));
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
    const std::string reason =
        status_.describe_wait(waiter.ticket, status_.reason_of(waiter.ticket));
    drop(waiter.ticket,
         waiter.timeout_at() <= waiter.latest_start
             ? Refusal(PMIX_ERR_TIMEOUT,
                       fmt::format("timed out after {}: {}",
                                   format_duration(waiter.request.timeout), reason))
             : Refusal::too_late("it can no longer end before the cluster's own time is up: " +
                                 reason));
}

/// The machine has moved on since the search began, so what it found is only a proposal.
void WaitQueue::finish(BackgroundSearch search) {
    if (!waiters_.contains(search.ticket) || waiters_.at(search.ticket).standing == Standing::unfit)
        return;
    drop_if_refused(search.ticket, [&](PendingRequest& waiter) {
        const bool is_immediate = waiter.request.immediate;
        if (waiter.is_readmitted && !is_immediate && !planning_.provider && search.empty &&
            search.cluster == ledger_.shared_cluster() &&
            search.empty->verdict == Verdict::impossible) {
            guarantees_.withdraw(waiter);
            waiters_.set_reason(waiter, {WaitCause::cluster, search.empty->reason});
            return waiters_.set_standing(waiter, Standing::unfit);
        }
        const bool was_free = searches_.conclude(waiter, search, planning_.provider);
        if (waiter.standing == Standing::searching && waiter.known && !is_immediate)
            retries_.set_ordinary({waiter.ticket});
        if (was_free && !give_turn(waiter, false) && is_immediate)
            Searches::check_worth_another(waiter);
    });
    settle();
}

} // namespace allot::plugin
