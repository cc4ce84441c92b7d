#include "plugin/schedule/scheduler.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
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
      grants_(ledger_, settings_, steps_, reporter_, now_),
      queue_(ledger_, settings_, grants_, now_, saved.counters.longest_limit),
      access_(ledger_, queue_.waiters(), settings_),
      endings_(ledger_, settings_, steps_, queue_, access_, reporter_, now_),
      step_requests_(ledger_, steps_, access_, endings_, reporter_, now_),
      elastic_(ledger_, settings_, queue_, endings_, reporter_, now_),
      reclaimer_(ledger_, settings_, queue_, elastic_, endings_, now_),
      resumptions_(saved, ledger_, settings_, steps_, queue_, access_, endings_, reporter_, now_),
      last_own_ticket_(Ticket{1} << 63), history_saved_(history().next()) {
    log_shortfalls();
    adopt({});
}

template <class Step>
void Scheduler::or_refuse(PendingRequest& pending, Step step) {
    try {
        step();
    } catch (const Refusal& refusal) {
        grants_.refuse(pending, refusal);
    } catch (const InputError& error) {
        grants_.refuse(pending, Refusal(PMIX_ERR_BAD_PARAM, error.what()));
    }
}

void Scheduler::submit(PendingRequest&& pending) {
    pending.since = now_;
    pending.payer = pending.who.uid;
    resumptions_.note_back(pending.who);
    or_refuse(pending, [&] { dispatch(pending); });
    queue_.settle();
}

void Scheduler::dispatch(PendingRequest& pending) {
    if (pending.request.no_wait && pending.directive() != Directive::create)
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, "only a new allocation can wait without its caller");
    if (pending.request.serial != 0 && !pending.dry_run && resumptions_.answer_again(pending))
        return;
    switch (pending.directive()) {
    case Directive::create:
        return create(pending);
    case Directive::extend:
        return extend(pending);
    case Directive::release:
        return release(pending);
    case Directive::reacquire:
        access_.live_allocation_for(pending);
        return queue_.submit(pending);
    case Directive::cancel:
        return cancel(pending);
    case Directive::drain:
    case Directive::undrain:
        return drain(pending);
    case Directive::set_properties:
        return set_properties(pending);
    case Directive::start_step:
        return step_requests_.start(pending);
    case Directive::end_step:
        if (const JobStep* step = step_requests_.step_for(pending))
            endings_.note_outcome(*step, pending.request.exit_code, pending.request.reason);
        return step_requests_.end(pending);
    case Directive::change_block:
        return change_block(pending);
    case Directive::resume:
        return resumptions_.resume(pending);
    }
}

void Scheduler::create(PendingRequest& pending) {
    access_.check_priority(pending, queue_.rules().queue_for(pending));
    find_awaited(pending);
    step_requests_.requeue(pending);
    if (!pending.dry_run)
        access_.note_present(pending.request.target.empty() ? pending.who.nspace
                                                            : pending.request.target);
    queue_.submit(pending);
}

void Scheduler::extend(PendingRequest& pending) {
    const Terms& terms = access_.live_allocation_for(pending).terms;
    if (pending.request.elastic)
        return set_range(pending, terms);
    if (pending.request.ephemeral && !pending.who.is_same_job(terms.owner))
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      "only the namespace that asked for an allocation can make it ephemeral");
    if (pending.request.ephemeral)
        access_.note_present(pending.who.nspace);
    access_.check_priority(pending, queue_.rules().queue_for(pending));
    find_awaited(pending);
    // Whatever stands in the way of more time is waiting for this very allocation to end.
    if (!pending.request.jobspec)
        pending.request.immediate = true;
    queue_.submit(pending);
}

void Scheduler::set_range(const PendingRequest& pending, Terms terms) {
    if (pending.dry_run)
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, "a new range asks for nothing that could be tried");
    const Jobspec& range = *pending.request.jobspec;
    terms.elastic = to_json(range);
    ledger_.amend(std::move(terms));
    elastic_.note_new_range(pending.number);
    reclaimed_at_ = 0;
    reporter_.accept(pending, &ledger_.at(pending.number),
                     fmt::format("granted: allocation {} is elastic, with the range {}",
                                 pending.number, range.resources.front().count.text()));
}

void Scheduler::find_awaited(PendingRequest& pending) const {
    for (const auto& [number, scheme] : pending.request.after) {
        const Allocation* allocation = ledger_.find(number);
        const History::Entry* ended = allocation ? nullptr : history().find(number);
        const bool is_to_end = allocation || !waiters().numbered(number).empty();
        if (number == pending.number)
            throw Refusal(PMIX_ERR_BAD_PARAM, "an allocation cannot wait for its own release");
        if (!is_to_end && !ended)
            throw Refusal(PMIX_ERR_NOT_FOUND,
                          fmt::format("it depends on allocation {}, which is not known", number));
        const bool succeeded = !is_to_end && ended->succeeded;
        const bool is_decided = !is_to_end || (allocation && allocation->terms.expired);
        if (is_decided && !Prerequisite{number, scheme}.is_met_by(succeeded))
            throw WaitQueue::failed_dependency(number, succeeded);
        if (is_to_end)
            pending.awaited.insert(number);
    }
}

void Scheduler::release(PendingRequest& pending) {
    if (const JobStep* step = step_requests_.step_for(pending);
        step && pending.request.allocation_id.empty())
        pending.request.allocation_id = std::to_string(step->allocation);
    if (release_launch_cores(pending))
        return;
    if (pending.request.lend > 0)
        access_.live_allocation_for(pending);
    else
        access_.allocation_for(pending);
    if (const JobStep* step = step_requests_.step_for(pending);
        step && step->allocation == pending.number)
        endings_.end_ranks(step->number, {}, false);
    if (ledger_.find(pending.number))
        return endings_.release(pending);
    reporter_.accept(pending, nullptr,
                     fmt::format("released: allocation {} has ended", pending.number));
}

/// A release with no id means the job's launch cores if it names a part that only they have.
bool Scheduler::release_launch_cores(PendingRequest& pending) {
    const AllocRequest& request = pending.request;
    const std::vector<const Allocation*> launched = ledger_.launched(pending.who.nspace);
    if (launched.empty() || !request.allocation_id.empty() || request.part.is_everything())
        return false;
    const auto has_part = [&](const Allocation* allocation) {
        try {
            allocation->holding.released(ledger_.cluster(), pending.request.part,
                                         pending.counts_threads(allocation->terms));
            return pending.who.is_same_job(allocation->terms.owner);
        } catch (const InputError&) {
            return false;
        }
    };
    const auto found = std::ranges::find_if(launched, has_part);
    if (found == launched.end() ||
        std::ranges::any_of(access_.allocations_of(pending.who), has_part))
        return false;
    pending.number = (*found)->terms.number;
    endings_.release(pending);
    return true;
}

void Scheduler::cancel(PendingRequest& pending) {
    const Ticket ticket = access_.waiter_for(pending);
    const Number number = waiters().at(ticket).number;
    queue_.drop(ticket, Refusal(PMIX_ERR_JOB_CANCELED, "it was cancelled"));
    reporter_.accept(pending, nullptr, fmt::format("request {} is cancelled", number));
}

void Scheduler::drain(PendingRequest& pending) {
    access_.check_operator(pending);
    const bool drains = pending.directive() == Directive::drain;
    const Cluster& cluster = ledger_.cluster();
    std::vector<std::string> nodes = pending.request.part.nodes;
    std::vector<Hold> closed;
    for (std::string& node : nodes) {
        if (const std::optional<LocationId> host = cluster.resolve_host(node)) {
            node = cluster.location(*host).name;
            closed.push_back({*host, 0, cluster.part({*host, 0}).end});
        } else if (!ledger_.drains().contains(node)) {
            throw Refusal(PMIX_ERR_NOT_FOUND, "there is no node " + quote(node));
        }
    }
    for (const std::string& node : nodes)
        ledger_.set_drained(node, drains ? std::optional(pending.request.reason) : std::nullopt);
    if (drains)
        queue_.note_unavailable(std::move(closed));
    queue_.reconsider();
    const std::string list = fold_hostlist(nodes);
    reporter_.accept(
        pending, nullptr,
        drains ? fmt::format("granted: drained {}, reason {}", list, quote(pending.request.reason))
               : "granted: undrained " + list);
}

void Scheduler::set_properties(PendingRequest& pending) {
    access_.check_operator(pending);
    std::vector<std::string> nodes = pending.request.part.nodes;
    for (std::string& node : nodes) {
        const std::optional<LocationId> host = ledger_.cluster().resolve_host(node);
        if (!host)
            throw Refusal(PMIX_ERR_NOT_FOUND, "there is no node " + quote(node));
        node = ledger_.cluster().location(*host).name;
    }
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_.edit_properties(nodes, pending.request.properties);
    queue_.readmit(std::move(waiting));
    reporter_.accept(pending, nullptr,
                     fmt::format("granted: set {} on {}",
                                 fmt::join(pending.request.properties, " "), fold_hostlist(nodes)));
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
    queue_.update_saved();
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

bool Scheduler::has_to_reclaim() const {
    return reclaimed_at_ != ledger_.calendar().version() &&
           (!ledger_.elastic().empty() || (!ledger_.preemptible().empty() && !waiters().empty()));
}

void Scheduler::backfill() {
    queue_.backfill();
    if (queue_.has_backfill() || !has_to_reclaim())
        return;
    reclaimed_at_ = ledger_.calendar().version();
    elastic_.tidy();
    reclaimer_.reclaim();
    elastic_.offer_idle_nodes();
}

void Scheduler::depart(const std::string& nspace, std::optional<std::uint32_t> rank) {
    const Refusal gone(PMIX_ERR_JOB_CANCELED, "the process that asked has gone");
    for (const Ticket ticket : waiters().of_namespace(nspace)) {
        const PendingRequest* waiter = queue_.find(ticket);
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
    queue_.note_unavailable(grants_.add_launch_cores(job, host, cpuset));
    queue_.settle();
}

void Scheduler::join(std::shared_ptr<const Cluster> grown, const Departures& departures) {
    queue_.set_cluster(std::move(grown));
    set_departures(departures);
}

void Scheduler::set_departures(const Departures& departures) {
    std::vector<Hold> leaving;
    for (const auto& [host, departure] : departures) {
        ledger_.set_departure(host, departure);
        if (departure)
            leaving.push_back({host, 0, ledger_.cluster().part({host, 0}).end});
    }
    queue_.note_unavailable(std::move(leaving));
    queue_.settle();
}

void Scheduler::set_expiration(Time expiration) {
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_.set_expiration(expiration);
    std::vector<PendingRequest> kept;
    for (PendingRequest& pending : waiting)
        or_refuse(pending, [&] {
            if (pending.directive() != Directive::reacquire)
                queue_.rules().apply(pending);
            kept.push_back(std::move(pending));
        });
    queue_.readmit(std::move(kept));
    for (const PendingRequest& pending : waiting)
        if (pending.directive() == Directive::create && waiters().numbered(pending.number).empty())
            queue_.note_end(pending.number, false);
    queue_.settle();
}

void Scheduler::leave(std::shared_ptr<const Cluster> shrunk, std::span<const LocationId> hosts,
                      const std::string& reason) {
    const Cluster& cluster = ledger_.cluster();
    std::vector<Hold> gone;
    std::map<Number, std::vector<std::string>> lost;
    for (const LocationId host : hosts) {
        gone.push_back({host, 0, cluster.part({host, 0}).end});
        ledger_.set_departure(host, std::nullopt);
        std::set<Number> holders;
        for (const BookingIndex::Entry& entry : ledger_.calendar().index().on(host))
            if (entry.record->booking.is_held())
                holders.insert(entry.record->booking.whose);
        for (const Number number : holders)
            lost[number].push_back(cluster.location(host).name);
    }
    queue_.note_unavailable(std::move(gone));
    for (const auto& [number, nodes] : lost)
        endings_.take_nodes(number, nodes, reason, true);
    queue_.set_cluster(std::move(shrunk));
    queue_.settle();
}

void Scheduler::reload(Configuration configuration) {
    Ledger next = ledger_.rebuilt(std::move(configuration));
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_ = std::move(next);
    log_shortfalls();
    adopt(std::move(waiting));
    queue_.settle();
}

bool Scheduler::has_changes() const {
    return ledger_.has_changes() || waiters().has_unsaved() || steps_.has_changes() ||
           reporter_.receipts().has_changes() || history_saving_ != history().next();
}

Changes Scheduler::begin_save() {
    queue_.update_saved();
    Changes changes = ledger_.begin_save();
    steps_.begin_save(changes);
    reporter_.receipts().begin_save(changes);
    changes.history = history().from(history_saved_);
    changes.oldest_history = history().first();
    history_saving_ = history().next();
    changes.counters.longest_limit = queue_.longest_limit();
    return changes;
}

void Scheduler::confirm_save() {
    ledger_.confirm_save();
    steps_.confirm_save();
    reporter_.receipts().confirm_save();
    history_saved_ = history_saving_;
}

void Scheduler::postpone_save() {
    ledger_.postpone_save();
    steps_.postpone_save();
    reporter_.receipts().postpone_save();
    history_saving_ = history_saved_;
}

void Scheduler::undo_unsaved(const std::set<Number>& requested) {
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_.undo_unsaved(requested);
    steps_.undo_unsaved();
    reporter_.receipts().undo_unsaved();
    history_saving_ = history_saved_;
    adopt(std::move(waiting));
    queue_.settle();
}

void Scheduler::log_shortfalls() {
    for (const auto& [number, allocation] : ledger_.allocations())
        if (const std::string lacking = allocation.shortfall(ledger_.cluster()); !lacking.empty())
            reporter_.listener().log(
                Severity::warning,
                fmt::format("allocation {} is kept, but the cluster no longer has its {}", number,
                            lacking));
}

/// An undone change may have left a waiter without its allocation, or brought back one whose
/// dependencies have ended meanwhile.
void Scheduler::check_still_waits(PendingRequest& pending, const std::set<Number>& waiting) const {
    if (pending.directive() != Directive::create && !ledger_.find(pending.number))
        throw Refusal(PMIX_ERR_NOT_FOUND, "its allocation could not be saved");
    for (const Prerequisite& one : pending.request.after) {
        const Number number = one.number;
        if (!pending.awaited.contains(number) || ledger_.find(number) || waiting.contains(number))
            continue;
        const History::Entry* ended = history().find(number);
        if (const bool succeeded = ended && ended->succeeded; !one.is_met_by(succeeded))
            throw WaitQueue::failed_dependency(number, succeeded);
    }
    std::erase_if(pending.awaited, [&](Number number) {
        return !ledger_.find(number) && !waiting.contains(number);
    });
}

/// Starts on a new ledger, with these waiters and with those that were saved with it.
void Scheduler::adopt(std::vector<PendingRequest> waiting) {
    endings_.adopt_ledger();
    reclaimed_at_ = 0;

    std::map<Number, SavedRequest> saved = ledger_.requests();
    std::erase_if(waiting, [&](const PendingRequest& pending) {
        return pending.is_saved() && saved.erase(pending.number) == 0 && pending.is_answered;
    });
    for (const auto& [number, request] : saved) {
        // Its caller has been told that the grant could not be saved.
        if (!request.request.no_wait && !resumptions_.is_absent(request.who.nspace)) {
            ledger_.save_request(number, std::nullopt);
            continue;
        }
        PendingRequest& pending = waiting.emplace_back(
            PendingRequest{++last_own_ticket_, request.who, request.request, false, number,
                           request.secret, true, request.who.uid, true, request.since});
        pending.former = request.plan;
        for (const Prerequisite& one : request.request.after)
            pending.awaited.insert(one.number);
    }
    std::set<Number> numbers;
    for (const PendingRequest& pending : waiting)
        numbers.insert(pending.number);
    std::vector<PendingRequest> kept;
    for (PendingRequest& pending : waiting)
        or_refuse(pending, [&] {
            check_still_waits(pending, numbers);
            kept.push_back(std::move(pending));
        });
    queue_.readmit(std::move(kept));
    for (const Number number : numbers)
        if (!ledger_.find(number) && waiters().numbered(number).empty())
            queue_.note_end(number, false);
}

} // namespace allot::plugin
