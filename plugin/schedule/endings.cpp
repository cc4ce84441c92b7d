#include "plugin/schedule/endings.hpp"

#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>

namespace allot::plugin {

using Fate = History::Fate;

Holding Endings::left_by(const PendingRequest& release) const {
    const Allocation& allocation = ledger_.at(release.number);
    const Selection& part = release.request.part;
    const bool hwthreads = release.counts_threads(allocation.terms);
    if (release.request.lend > 0)
        return allocation.holding.lent(ledger_.cluster(), part, hwthreads,
                                       now_ + release.request.lend);
    return part.is_everything() ? Holding()
                                : allocation.holding.released(ledger_.cluster(), part, hwthreads);
}

void Endings::release(PendingRequest& pending) {
    const Number number = pending.number;
    const Allocation& allocation = ledger_.at(number);
    const double lend = pending.request.lend;
    Holding left = left_by(pending);
    if (left.empty() && lend == 0) {
        const Outcome outcome{
            Fate::released, fmt::format(FMT_COMPILE("released: allocation {} has ended"), number)};
        if (steps_.any_on(number)) {
            deferred_[number].push_back(std::move(pending));
            return end_when_idle(number, outcome);
        }
        end(number, outcome);
        return reporter_.accept(pending, nullptr, outcome.status);
    }
    if (stop_ranks_outside(allocation.terms, left))
        return deferred_[number].push_back(std::move(pending));
    if (!allocation.terms.elastic.empty())
        nodes_given_back_[number] += allocation.holding.size().nodes - left.size().nodes;
    ledger_.replace(number, std::move(left));
    retries_.note_change(allocation.terms);
    reporter_.accept(
        pending, &allocation,
        fmt::format("released: allocation {} keeps {}{}", number,
                    allocation.holding.held_size().text(),
                    lend > 0 ? ", and lends the rest for " + format_duration(lend) : ""));
}

void Endings::take_nodes(Number number, const std::vector<std::string>& nodes,
                         const std::string& reason, bool are_gone) {
    const Terms terms = ledger_.at(number).terms;
    Notice notice = notice_to_holder(ALLOT_EVENT_NODES_LOST, terms);
    notice.nodes = joined(nodes, ",");
    notice.reason = reason;
    reporter_.listener().notify(notice);
    log(fmt::format("allocation {} loses {}: {}", number, notice.nodes, reason));

    PendingRequest pending{.who = terms.owner, .number = number, .is_answered = true};
    pending.request.directive = Directive::release;
    pending.request.part.nodes = nodes;
    if (are_gone) {
        const Holding left = left_by(pending);
        stop_ranks_outside(terms, left);
        for (const JobSteps::Ranks& lost : steps_.outside(ledger_.cluster(), number, left))
            steps_.end(lost.step, lost.ranks);
    }
    release(pending);
    if (are_gone && ledger_.find(number))
        resume(number);
}

/// Returns whether there are any.
bool Endings::stop_ranks_outside(const Terms& terms, const Holding& kept) {
    const auto outside = steps_.outside(ledger_.cluster(), terms.number, kept);
    for (const JobSteps::Ranks& ranks : outside) {
        Notice notice = notice_to_holder(ALLOT_EVENT_STOP_STEP, terms,
                                         std::clamp(terms.free_at - now_, 0.0, settings_.grace));
        notice.to = ranks.runner;
        notice.step = ranks.step;
        notice.ranks = steps_.mark_stopping(ranks);
        if (!notice.ranks.empty())
            reporter_.listener().notify(notice);
    }
    if (!outside.empty())
        ledger_.note_failure(terms.number);
    return !outside.empty();
}

void Endings::repeat_stops(Number number) {
    if (const Allocation& allocation = ledger_.at(number);
        allocation.terms.expired || allocation.awaits_steps)
        stop_ranks_outside(allocation.terms, {});
    resume(number);
}

void Endings::note_outcome(const JobStep& step, std::int64_t exit_code, const std::string& text) {
    if (exit_code != 0)
        ledger_.note_failure(step.allocation);
    if (!text.empty() && (exit_code != 0 || !ledger_.at(step.allocation).terms.failed))
        step_outcomes_[step.allocation] = text;
}

void Endings::lose_ranks(const std::vector<JobSteps::Ranks>& lost) {
    for (const JobSteps::Ranks& ranks : lost) {
        if (const JobStep* step = steps_.find(ranks.step))
            ledger_.note_failure(step->allocation);
        end_ranks(ranks.step, ranks.ranks);
    }
}

void Endings::end_unclaimed_ranks() {
    unclaimed_until_ = never;
    const std::vector<JobSteps::Ranks> unclaimed = steps_.unclaimed();
    for (const JobSteps::Ranks& ranks : unclaimed)
        log(fmt::format("job step {} is given up: nobody has claimed it since the restart",
                        ranks.step));
    lose_ranks(unclaimed);
}

void Endings::end_ranks(StepNumber step_number, const IdSet& ranks, bool may_release) {
    const JobStep* step = steps_.find(step_number);
    if (!step)
        return;
    const Number number = step->allocation;
    const bool releases = may_release && step->releases;
    steps_.end(step_number, ranks);
    if (releases && !steps_.find(step_number) && !ending_.contains(number) &&
        !ledger_.at(number).terms.expired) {
        const std::string status =
            fmt::format(FMT_COMPILE("released: allocation {} ended with its job step"), number);
        log(status);
        return end_when_idle(number, {Fate::released, status});
    }
    if (releases && !steps_.any_on(number) && !ending_.contains(number))
        return sound_alarm(number);
    resume(number);
}

/// Goes on with whatever has been waiting for ranks of the allocation to end.
void Endings::resume(Number number) {
    const Terms& terms = ledger_.at(number).terms;
    if (terms.outlasts_steps && !access_.is_present(terms.owner.nspace) && !steps_.any_on(number))
        ending_.try_emplace(
            number,
            Outcome{Fate::released,
                    fmt::format("released: allocation {} ended with its last job step", number)});
    if (const auto ending = ending_.find(number); ending != ending_.end()) {
        if (!steps_.any_on(number))
            end(number, Outcome(ending->second));
        return;
    }
    auto waiting = deferred_.extract(number);
    if (!waiting)
        return;
    for (PendingRequest& pending : waiting.mapped()) {
        try {
            if (!ledger_.find(number))
                throw InputError("the allocation has ended meanwhile");
            release(pending);
        } catch (const InputError& error) {
            reporter_.refuse(pending, Refusal(PMIX_ERR_BAD_PARAM, error.what()));
        }
    }
}

void Endings::end_when_idle(Number number, const Outcome& outcome) {
    if (!stop_ranks_outside(ledger_.at(number).terms, {}))
        return end(number, outcome);
    ending_.try_emplace(number, outcome);
    ledger_.await_steps(number);
    drop_requests_on(number, "ended");
}

void Endings::end(Number number, const Outcome& outcome) {
    drop_requests_on(number, "ended");
    const Terms& terms = ledger_.at(number).terms;
    // What has expired did not do all that it meant to, even if it is released in its grace period.
    const Fate fate = terms.expired ? Fate::expired : outcome.fate;
    const bool succeeded = fate == Fate::released && !terms.failed;
    std::string status = outcome.status;
    if (fate == Fate::released && terms.failed)
        status += "; a job step on it failed";
    if (const auto text = step_outcomes_.extract(number))
        status.append(": ").append(text.mapped());
    reporter_.note_end(terms, fate, status, succeeded);
    retries_.note_change(terms);
    ledger_.remove(number);
    queue_.note_end(number, succeeded);
    ending_.erase(number);
    nodes_given_back_.erase(number);
    if (const auto waiting = deferred_.extract(number))
        for (const PendingRequest& pending : waiting.mapped())
            reporter_.accept(pending, nullptr, outcome.status);
}

void Endings::drop_requests_on(Number number, std::string_view fate) {
    for (const Ticket ticket : waiters_.numbered(number))
        queue_.drop(ticket, Refusal(PMIX_ERR_JOB_CANCELED,
                                    fmt::format("allocation {} {} first", number, fate)));
}

void Endings::preempt(Number number, Number for_request) {
    Terms terms = ledger_.at(number).terms;
    terms.preempted = true;
    terms.end = now_;
    terms.free_at = std::min(terms.free_at, now_ + settings_.grace);
    log(fmt::format("allocation {} is preempted for request {}", number, for_request));
    reporter_.listener().notify(
        notice_to_holder(ALLOT_EVENT_PREEMPTED, terms, terms.free_at - now_));
    expire(std::move(terms));
}

void Endings::sound_alarm(Number number) {
    Terms terms = ledger_.at(number).terms;
    if (terms.expired) {
        log(fmt::format("allocation {} is free {}", number,
                        steps_.any_on(number) ? "as soon as its ranks have ended" : "again"));
        end_when_idle(number, {Fate::expired, fmt::format("expired: allocation {} {}", number,
                                                          why_expired(terms))});
    } else if (now_ < terms.end) {
        terms.warned = true;
        reporter_.listener().notify(notice_to_holder(ALLOT_EVENT_WARNING, terms, terms.end - now_));
        ledger_.amend(std::move(terms));
    } else {
        log(fmt::format("allocation {} has expired", number));
        expire(std::move(terms));
    }
}

void Endings::expire(Terms terms) {
    const Allocation& allocation = ledger_.at(terms.number);
    terms.expired = true;
    ledger_.amend(std::move(terms));
    drop_requests_on(allocation.terms.number, "expired");
    reporter_.listener().notify(notice_to_holder(ALLOT_EVENT_EXPIRED, allocation.terms,
                                                 std::max(0.0, allocation.terms.free_at - now_)));
    reporter_.listener().expire(ledger_.cluster(), allocation);
    stop_ranks_outside(allocation.terms, {});
}

void Endings::end_with(const std::string& nspace) {
    for (const Allocation* allocation : ledger_.of_namespace(nspace)) {
        const Terms& terms = allocation->terms;
        if (!terms.ephemeral || allocation->awaits_steps ||
            (terms.outlasts_steps && steps_.any_on(terms.number)))
            continue;
        const std::string status =
            fmt::format("released: allocation {} ended with its namespace", terms.number);
        log(status);
        end_when_idle(terms.number, {Fate::released, status});
    }
}

std::int64_t Endings::nodes_given_back(Number number) const {
    const auto found = nodes_given_back_.find(number);
    return found == nodes_given_back_.end() ? 0 : found->second;
}

void Endings::adopt_ledger() {
    std::erase_if(ending_, [&](const auto& entry) { return !ledger_.find(entry.first); });
    for (const auto& [number, outcome] : ending_)
        ledger_.await_steps(number);
    for (const auto& [number, allocation] : ledger_.allocations()) {
        // Its namespace went with the last server, but its processes may still be running.
        if (!allocation.terms.ephemeral || allocation.terms.end <= now_ ||
            allocation.awaits_steps || access_.is_present(allocation.terms.owner.nspace))
            continue;
        Terms terms = allocation.terms;
        if (steps_.any_on(number)) {
            terms.outlasts_steps = true;
        } else {
            terms.end = now_;
            terms.free_at = std::min(terms.free_at, now_ + settings_.grace);
        }
        ledger_.amend(std::move(terms));
    }
    for (const JobStep* step : steps_.all())
        if (!ledger_.find(step->allocation))
            steps_.end(step->number);
    if (unclaimed_until_ == never && !steps_.unclaimed().empty())
        unclaimed_until_ = now_ + ALLOT_RECONNECT_SECONDS + settings_.grace;
    const Refusal lost(PMIX_ERR_NOT_FOUND, "its allocation could not be saved");
    std::erase_if(deferred_, [&](const auto& entry) {
        if (ledger_.find(entry.first))
            return false;
        for (const PendingRequest& pending : entry.second)
            reporter_.refuse(pending, lost);
        return true;
    });
}

void Endings::refuse_deferred(const Refusal& refusal) {
    for (const auto& [number, waiting] : std::exchange(deferred_, {}))
        for (const PendingRequest& pending : waiting)
            reporter_.refuse(pending, refusal);
}

void Endings::log(const std::string& line) {
    reporter_.listener().log(Severity::info, line);
}

} // namespace allot::plugin
