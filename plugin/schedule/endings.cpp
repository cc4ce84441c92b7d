#include "plugin/schedule/scheduler.hpp"

#include "matcher/text/duration.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {

void Scheduler::end(Number number, const std::string& status) {
    drop_requests_on(number, "ended");
    const Terms& terms = ledger_->at(number).terms;
    history_.add({number, terms.name, terms.owner.nspace, status});
    placer_->note_change(terms);
    ledger_->remove(number);
    may_fit_more_ = true;
}

void Scheduler::drop_requests_on(Number number, std::string_view fate) {
    for (const Ticket ticket : waiters_.numbered(number))
        drop(ticket, PMIX_ERR_JOB_CANCELED, fmt::format("allocation {} {} first", number, fate));
}

Time Scheduler::next_deadline() const {
    const auto first = [](const auto& times) {
        return times.empty() ? never : times.begin()->first;
    };
    return std::min(first(ledger_->alarms()), first(waiters_.deadlines()));
}

void Scheduler::tick(Time now) {
    now_ = now;
    while (next_deadline() <= now) {
        const auto& deadlines = waiters_.deadlines();
        if (!deadlines.empty() && deadlines.begin()->first == next_deadline()) {
            const Ticket ticket = deadlines.begin()->second;
            drop(ticket, PMIX_ERR_TIMEOUT,
                 fmt::format("timed out after {}: {}",
                             format_duration(waiters_.at(ticket).request.timeout),
                             waiters_.first_in_line(ticket).reason));
        } else {
            sound_alarm(ledger_->at(ledger_->alarms().begin()->second));
        }
        // If the clock has jumped, a waiter still gets what came free before it timed out.
        if (!deadlines.empty() && deadlines.begin()->first <= now)
            settle();
    }
    settle();
}

void Scheduler::sound_alarm(const Allocation& allocation) {
    Terms terms = allocation.terms;
    const Number number = terms.number;
    if (terms.expired) {
        listener_.log(Severity::info, fmt::format("allocation {} is free again", number));
        end(number, fmt::format("expired: allocation {} reached its time limit", number));
    } else if (now_ < terms.end) {
        terms.warned = true;
        ledger_->amend(std::move(terms));
        listener_.warn(allocation, allocation.terms.end - now_);
    } else {
        terms.expired = true;
        ledger_->amend(std::move(terms));
        drop_requests_on(number, "expired");
        listener_.log(Severity::info, fmt::format("allocation {} has expired", number));
        listener_.expire(ledger_->cluster(), allocation,
                         std::max(0.0, allocation.terms.free_at - now_));
    }
}

void Scheduler::depart(const std::string& nspace, std::optional<std::uint32_t> rank) {
    for (const Ticket ticket : waiters_.of_namespace(nspace))
        if (!rank || waiters_.at(ticket).who.rank == *rank)
            drop(ticket, PMIX_ERR_JOB_CANCELED, "the process that asked has gone");
    if (!rank && present_.erase(nspace) != 0) {
        for (const Allocation* allocation : ledger_->of_namespace(nspace)) {
            if (!allocation->terms.ephemeral)
                continue;
            const Number number = allocation->terms.number;
            const auto status =
                fmt::format("released: allocation {} ended with its namespace", number);
            listener_.log(Severity::info, status);
            end(number, status);
        }
    }
    if (!rank && ledger_->unreserve(nspace)) {
        placer_->reconsider();
        may_fit_more_ = true;
    }
    settle();
}

} // namespace allot::plugin
