#include "plugin/schedule/scheduler.hpp"

#include "matcher/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace allot::plugin {

Scheduler::Scheduler(Configuration configuration, Settings settings, Listener& listener, Time now,
                     const Snapshot& saved, bool journaled)
    : settings_(std::move(settings)), now_(now),
      ledger_(std::move(configuration), saved, journaled), steps_(ledger_, saved, journaled),
      reporter_(ledger_, listener, History(settings_.max_history, saved.history),
                Receipts(saved.receipts, journaled)),
      planning_{ledger_, settings_, now_, saved.counters.longest_limit},
      resumptions_(saved, ledger_, settings_, steps_, planning_.waiters, access_, endings_,
                   reporter_, now_) {
    recovery_.log_shortfalls();
    recovery_.adopt({});
}

void Scheduler::submit(PendingRequest&& pending) {
    pending.since = now_;
    pending.payer = pending.who.uid;
    resumptions_.note_back(pending.who);
    grants_.or_refuse(pending, [&] { dispatch(pending); });
    queue_.settle();
}

void Scheduler::dispatch(PendingRequest& pending) {
    if (pending.request.no_wait && pending.directive() != Directive::create)
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, "only a new allocation can wait without its caller");
    if (pending.request.serial != 0 && !pending.dry_run && resumptions_.answer_again(pending))
        return;
    switch (pending.directive()) {
    case Directive::create:
        return allocation_requests_.create(pending);
    case Directive::extend:
        return allocation_requests_.extend(pending);
    case Directive::release:
        return allocation_requests_.release(pending);
    case Directive::reacquire:
        return allocation_requests_.reacquire(pending);
    case Directive::cancel:
        return allocation_requests_.cancel(pending);
    case Directive::drain:
    case Directive::undrain:
        return cluster_changes_.drain(pending);
    case Directive::set_properties:
        return cluster_changes_.set_properties(pending);
    case Directive::start_step:
        return step_requests_.start(pending);
    case Directive::end_step:
        return step_requests_.end(pending);
    case Directive::change_block:
        return change_block(pending);
    case Directive::resume:
        return resumptions_.resume(pending);
    }
}

void Scheduler::change_block(const PendingRequest& pending) {
    const auto& [name, definition] = pending.request.block;
    ledger_.change_block(pending.request.block);
    reporter_.accept(pending, nullptr,
                     fmt::format("granted: block {} is {}", quote(name),
                                 definition ? definition->block.text() : "deleted"));
}

void Scheduler::refuse_waiting(Ticket ticket, pmix_status_t status, const std::string& reason) {
    if (waiters().contains(ticket))
        queue_.drop(ticket, Refusal(status, reason));
    queue_.settle();
}

void Scheduler::refuse_all_waiting(pmix_status_t status, const std::string& reason) {
    const Refusal refusal(status, reason);
    planning_.plans.update_saved();
    for (PendingRequest& pending : queue_.take_all())
        grants_.refuse(pending, refusal);
    endings_.refuse_deferred(refusal);
}

Time Scheduler::next_deadline() const {
    const auto& alarms = ledger_.alarms();
    return std::min({alarms.empty() ? never : alarms.begin()->first, queue_.next_deadline(),
                     endings_.unclaimed_until(), elastic_.next_deadline(),
                     reclaimer_.next_deadline(), resumptions_.next_deadline()});
}

void Scheduler::tick(Time now) {
    now_ = now;
    for (Time next = next_deadline(); next <= now; next = next_deadline()) {
        if (const auto& alarms = ledger_.alarms(); !alarms.empty() && alarms.begin()->first == next)
            endings_.sound_alarm(alarms.begin()->second);
        else if (endings_.unclaimed_until() == next)
            endings_.end_unclaimed_ranks();
        else if (resumptions_.next_deadline() == next)
            depart(resumptions_.first_absent(), std::nullopt);
        else if (elastic_.next_deadline() == next)
            elastic_.meet_deadline();
        else if (queue_.next_deadline() == next)
            queue_.meet_deadline();
        else
            reclaimer_.reclaim();
    }
    queue_.settle();
    ledger_.calendar().index_backlog();
}

void Scheduler::backfill() {
    queue_.backfill();
    if (!queue_.has_backfill() && reclaimer_.is_behind())
        reclaimer_.catch_up();
}

void Scheduler::depart(const std::string& nspace, std::optional<std::uint32_t> rank) {
    const Refusal gone(PMIX_ERR_JOB_CANCELED, "the process that asked has gone");
    for (const Ticket ticket : waiters().of_namespace(nspace)) {
        const PendingRequest* waiter = planning_.waiters.find(ticket);
        if (waiter && (waiter->request.no_wait ? !rank && waiter->request.ephemeral
                                               : !rank || waiter->who.rank == *rank))
            queue_.drop(ticket, gone);
    }
    const bool was_present = !rank && access_.note_gone(nspace);
    endings_.lose_ranks(steps_.run_by(nspace, rank));
    if (was_present)
        endings_.end_with(nspace);
    if (!rank)
        resumptions_.note_gone(nspace);
    queue_.settle();
}

void Scheduler::reserve(const Requester& job, LocationId host, const IdSet& cpuset) {
    access_.note_present(job.nspace);
    resumptions_.note_back(job);
    retries_.note_unavailable(grants_.add_launch_cores(job, host, cpuset));
    queue_.settle();
}

void Scheduler::set_node_provider(NodeProvider& provider) {
    // It may supply what the cluster lacks for a request from before a restart.
    std::vector<PendingRequest> waiting = queue_.take_all();
    planning_.provider = &provider;
    queue_.readmit(std::move(waiting));
}

void Scheduler::reload(Configuration configuration) {
    Ledger next = ledger_.rebuilt(std::move(configuration));
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_ = std::move(next);
    recovery_.log_shortfalls();
    recovery_.adopt(std::move(waiting));
    queue_.settle();
}

} // namespace allot::plugin
