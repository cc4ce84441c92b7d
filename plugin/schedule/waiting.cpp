#include "plugin/schedule/scheduler.hpp"

#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::plugin {
namespace {

/// Up to this many lines are all tried before the call that freed something returns. Of more, only
/// the oldest is, so that the call's cost does not grow with the queue.
constexpr std::size_t few_lines = 8;
/// A slice of backfill stops after this many misses, or this many tries in all.
constexpr std::size_t slice_misses = 16;
constexpr std::size_t slice_tries = 64;
/// How often a request that will not wait is searched for, if others keep taking what was found.
constexpr int most_searches = 3;

void throw_if_hopeless(const Outcome& outcome) {
    if (outcome.verdict == Verdict::impossible)
        throw Refusal(PMIX_ERR_OUT_OF_RESOURCE, outcome.reason);
    if (outcome.verdict == Verdict::invalid)
        throw Refusal(PMIX_ERR_BAD_PARAM, outcome.reason);
}

void throw_unless_it_waits(const PendingRequest& pending, const Outcome& outcome) {
    throw_if_hopeless(outcome);
    if (!pending.request.immediate)
        return;
    if (outcome.verdict == Verdict::busy)
        throw Refusal(PMIX_ERR_RESOURCE_BUSY, outcome.reason);
    if (pending.searches >= most_searches)
        throw Refusal(PMIX_ERR_RESOURCE_BUSY, "others took each placement as soon as it was found");
}

} // namespace

template <class Step>
void Scheduler::drop_if_refused(Ticket ticket, Step step) {
    try {
        step(waiters_.at(ticket));
    } catch (const Refusal& refusal) {
        drop(ticket, refusal.status(), refusal.what());
    } catch (const InputError& error) {
        drop(ticket, PMIX_ERR_BAD_PARAM, error.what());
    }
}

void Scheduler::seek(PendingRequest& pending) {
    Outcome outcome = placer_->place(pending, now_);
    if (outcome.verdict == Verdict::granted)
        return grant(pending, std::move(outcome.placement));
    if (outcome.verdict == Verdict::busy)
        placer_->check_beside_its_own(pending);
    throw_unless_it_waits(pending, outcome);
    check_room_to_wait(pending);

    if (pending.number == 0 && !pending.request.immediate)
        pending.number = ledger_->take_number();
    keep_waiting(pending, std::move(outcome));
    if (!pending.request.immediate)
        log_decision(name_of(pending.directive()), pending,
                     fmt::format("pending as {}: {}", pending.number, pending.reason));
    waiters_.add(std::move(pending));
}

void Scheduler::check_room_to_wait(const PendingRequest& pending) const {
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

void Scheduler::keep_waiting(PendingRequest& pending, Outcome outcome) {
    if (outcome.verdict == Verdict::busy || pending.reason.empty())
        pending.reason = std::move(outcome.reason);
    if (outcome.verdict == Verdict::undecided && !std::exchange(pending.awaits_search, true))
        to_search_.push_back(pending.ticket);
}

void Scheduler::retry(PendingRequest& pending) {
    Outcome outcome = placer_->place(pending, now_);
    if (outcome.verdict == Verdict::granted) {
        PendingRequest granted = leave(pending.ticket);
        return grant(granted, std::move(outcome.placement));
    }
    // Another extension may have been granted while this one waited.
    if (outcome.verdict == Verdict::busy && pending.directive() == Directive::extend)
        placer_->check_beside_its_own(pending);
    throw_unless_it_waits(pending, outcome);
    keep_waiting(pending, std::move(outcome));
}

PendingRequest Scheduler::leave(Ticket ticket) {
    if (waiters_.at(ticket).awaits_search)
        std::erase(to_search_, ticket);
    return waiters_.take(ticket);
}

void Scheduler::drop(Ticket ticket, pmix_status_t status, const std::string& reason) {
    // What was kept for it is now open to the others.
    may_fit_more_ = may_fit_more_ || waiters_.fronts().contains(ticket);
    refuse(leave(ticket), status, reason);
}

void Scheduler::refuse_all_waiting(pmix_status_t status, const std::string& reason) {
    to_search_.clear();
    while (!waiters_.all().empty())
        drop(*waiters_.all().begin(), status, reason);
}

void Scheduler::readmit_waiters() {
    may_fit_more_ = true;
    for (const Ticket ticket : std::set(waiters_.all()))
        drop_if_refused(ticket, [&](PendingRequest& pending) {
            if (pending.directive() != Directive::create && !ledger_->find(pending.number))
                throw Refusal(PMIX_ERR_NOT_FOUND, "its allocation could not be saved");
            pending.need.reset();
            pending.known.reset();
            pending.is_hard = pending.is_stuck = false;
            if (pending.directive() != Directive::reacquire)
                placer_->admit(pending);
        });
}

void Scheduler::settle() {
    if (!std::exchange(may_fit_more_, false))
        return;
    const auto stopped_at = scan(0, waiters_.fronts().size() <= few_lines ? few_lines : 1);
    needs_another_pass_ = stopped_at && cursor_;
    if (!needs_another_pass_)
        cursor_ = stopped_at;
}

void Scheduler::backfill() {
    settle();
    if (cursor_)
        cursor_ = scan(*cursor_, slice_misses);
    if (!cursor_ && std::exchange(needs_another_pass_, false))
        cursor_ = 0;
}

/// Tries the lines after `after`, oldest first. Returns where it stopped, unless at the end.
std::optional<Ticket> Scheduler::scan(Ticket after, std::size_t misses) {
    const std::uint64_t most_work = placer_->work() + settings_.inline_work;
    for (std::size_t tries = 0;; ++tries) {
        const auto next = waiters_.fronts().upper_bound(after);
        if (next == waiters_.fronts().end())
            return std::nullopt;
        if (misses == 0 || tries == slice_tries || placer_->work() > most_work)
            return after;
        after = *next;
        drop_if_refused(after, [&](PendingRequest& pending) { retry(pending); });
        misses -= waiters_.find(after) != nullptr;
    }
}

BackgroundSearch Scheduler::take_search() {
    PendingRequest& pending = waiters_.at(to_search_.front());
    to_search_.pop_front();
    pending.awaits_search = false;
    ++pending.searches;
    return placer_->search_for(pending, now_);
}

void Scheduler::finish(BackgroundSearch search) {
    if (waiters_.find(search.ticket))
        drop_if_refused(search.ticket, [&](PendingRequest& pending) { conclude(pending, search); });
    settle();
}

/// The machine has moved on since the search began, so what it found is only a proposal.
void Scheduler::conclude(PendingRequest& pending, BackgroundSearch& search) {
    if (search.cluster != ledger_->shared_cluster() || search.jobspec != *pending.jobspec())
        return retry(pending);
    throw_if_hopeless(search.now);
    const bool fits_empty = search.empty && search.empty->verdict == Verdict::granted;
    if (fits_empty) {
        placer_->learn_need(pending, search.empty->placement);
        if (!pending.known)
            pending.known = std::move(search.empty->placement);
    }
    if (search.now.verdict == Verdict::granted) {
        if (!pending.need)
            placer_->learn_need(pending, search.now.placement);
        pending.known = std::move(search.now.placement);
        return retry(pending);
    }
    if (search.empty)
        throw_if_hopeless(*search.empty);
    if (search.now.verdict == Verdict::undecided && (!fits_empty || pending.request.immediate))
        throw Refusal(PMIX_ERR_TIMEOUT, search.now.reason);
    throw_unless_it_waits(pending, search.now);
    pending.reason = std::move(search.now.reason);
}

} // namespace allot::plugin
