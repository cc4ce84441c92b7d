#include "plugin/schedule/scheduler.hpp"

#include "attrs/answer.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {
namespace {

std::string_view verb_of(const Claim& claim) {
    constexpr std::array verbs{"new",    "extend", "release", "reacquire",
                               "cancel", "drain",  "undrain"};
    return verbs[static_cast<int>(claim.directive())];
}

/// "new 'solver' from 'job.1':0, user 1000"
std::string introduce(const Claim& claim, std::string_view verb) {
    const std::string& name = claim.request.request_id;
    return fmt::format("{}{} from {}:{}, user {}", verb, name.empty() ? "" : " " + quote(name),
                       quote(claim.who.nspace), claim.who.rank, claim.who.uid);
}

std::string brief_list(std::span<const std::string> nodes) {
    constexpr std::size_t most = 200;
    const std::string list =
        fold_hostlist(std::vector<std::string_view>(nodes.begin(), nodes.end()));
    return list.size() <= most ? list : fmt::format("{:.{}}...", list, most);
}

} // namespace

Scheduler::Scheduler(std::shared_ptr<const Cluster> cluster, Settings settings, Listener& listener,
                     Time now, const Snapshot& saved, bool journaled)
    : settings_(std::move(settings)), listener_(listener), now_(now),
      history_(settings_.max_history) {
    adopt(Ledger(std::move(cluster), saved, journaled));
}

void Scheduler::submit(Claim claim) {
    // In the order of Directive.
    constexpr std::array handlers{&Scheduler::create,    &Scheduler::extend, &Scheduler::release,
                                  &Scheduler::reacquire, &Scheduler::cancel, &Scheduler::drain,
                                  &Scheduler::drain};
    claim.since = now_;
    claim.payer = claim.who.uid;
    try {
        (this->*handlers[static_cast<int>(claim.directive())])(claim);
    } catch (const Refusal& refusal) {
        refuse(claim, refusal.status(), refusal.what());
    } catch (const InputError& error) {
        refuse(claim, PMIX_ERR_BAD_PARAM, error.what());
    }
    settle();
}

void Scheduler::refuse(const Claim& claim, pmix_status_t status, const std::string& reason) {
    refuse_as(verb_of(claim), claim, status, reason);
}

void Scheduler::refuse_unread(const Claim& claim, const Refusal& refusal) {
    refuse_as("request", claim, refusal.status(), refusal.what());
}

void Scheduler::refuse_as(std::string_view verb, const Claim& claim, pmix_status_t status,
                          const std::string& reason) {
    if (!claim.dry_run) {
        if (claim.directive() != Directive::cancel)
            history_.add({claim.directive() == Directive::create ? claim.number : 0,
                          claim.request.request_id, claim.who.nspace, "refused: " + reason});
        listener_.log(Severity::info,
                      fmt::format("{}: refused: {}", introduce(claim, verb), reason));
    }
    listener_.answer({claim, status, reason});
}

void Scheduler::accept(const Claim& claim, const Allocation* allocation, const std::string& what) {
    // A cancellation's PMIX_ALLOC_REQ_ID is that of the request that it cancels.
    if (const std::string& name = claim.request.request_id;
        !name.empty() && claim.directive() != Directive::cancel) {
        const bool gains = allocation && claim.directive() != Directive::release;
        history_.add({0, name, claim.who.nspace, what, gains ? claim.number : 0});
    }
    listener_.log(Severity::info, fmt::format("{}: {}", introduce(claim, verb_of(claim)), what));
    listener_.answer({claim, PMIX_SUCCESS, {}, allocation});
}

void Scheduler::note_wait(const Claim& claim) {
    listener_.log(Severity::info,
                  fmt::format("{}: pending as {}: {}", introduce(claim, verb_of(claim)),
                              claim.number, claim.reason));
}

void Scheduler::grant(Claim& claim, Placement placement) {
    if (claim.dry_run)
        return listener_.answer({claim, PMIX_SUCCESS, {}, nullptr, &placement});
    std::string where;
    if (claim.directive() == Directive::create) {
        const Allocation& opened = open_allocation(claim, std::move(placement));
        where = fmt::format(" on {}", brief_list(opened.terms.node_order));
    } else if (claim.directive() == Directive::extend) {
        enlarge(claim, placement);
    } else {
        const Allocation& lender = ledger_->at(claim.number);
        ledger_->replace(claim.number, lender.holding.reacquired(ledger_->cluster(),
                                                                 cut_of(claim, lender.terms)));
        placer_->note_change(lender.terms);
    }
    const Allocation& allocation = ledger_->at(claim.number);
    const Terms& terms = allocation.terms;
    if (terms.ephemeral)
        present_.insert(terms.owner.nspace);
    // The oldest waiter may have just lost its turn to its own user's cap.
    may_fit_more_ = may_fit_more_ || settings_.caps_users();
    accept(claim, &allocation,
           fmt::format("granted: allocation {} has {}{}{}", claim.number,
                       allocation.holding.size().text(), where,
                       terms.end == never ? "" : " for " + format_duration(terms.end - now_)));
}

const Allocation& Scheduler::open_allocation(Claim& claim, Placement placement) {
    const Cluster& cluster = ledger_->cluster();
    const AllocRequest& request = claim.request;
    if (claim.number == 0)
        claim.number = ledger_->take_number();
    Terms terms{.number = claim.number,
                .secret = secrets_.next(),
                .name = request.request_id,
                .queue = claim.queue ? claim.queue->name : "",
                .owner = claim.who,
                .node_order = nodes_in_order(cluster, placement, request.named_nodes),
                .hwthreads = request.hwthreads.value_or(false),
                .ephemeral = request.ephemeral,
                .start = now_,
                .end = placer_->end_of(claim, now_),
                .warning = request.warning.value_or(0)};
    terms.warned = terms.warning == 0;
    Holding holding(cluster, Estate(std::move(placement)));
    terms.free_at = placer_->free_at(terms.number, holding, terms.end);
    return ledger_->add({std::move(terms), std::move(holding)});
}

void Scheduler::enlarge(const Claim& claim, const Placement& placement) {
    const Cluster& cluster = ledger_->cluster();
    const AllocRequest& request = claim.request;
    const Allocation& allocation = ledger_->at(claim.number);
    Terms terms = allocation.terms;
    terms.end = placer_->end_of(claim, now_);
    terms.warning = request.warning.value_or(terms.warning);
    if (request.warning || terms.end - terms.warning > now_)
        terms.warned = terms.warning == 0;
    terms.hwthreads = terms.hwthreads || request.hwthreads.value_or(false);
    terms.ephemeral = terms.ephemeral || request.ephemeral;
    if (request.jobspec) {
        terms.node_order =
            nodes_in_order(cluster, allocation.holding.estate().placement, terms.node_order);
        const std::set<std::string> old(terms.node_order.begin(), terms.node_order.end());
        for (std::string& node : nodes_in_order(cluster, placement, request.named_nodes))
            if (!old.contains(node))
                terms.node_order.push_back(std::move(node));
        ledger_->replace(terms.number, allocation.holding.extended(cluster, placement));
    }
    terms.free_at = placer_->free_at(terms.number, allocation.holding, terms.end);
    placer_->note_change(terms);
    ledger_->amend(std::move(terms));
}

void Scheduler::end(Number number, const std::string& status) {
    drop_claims_on(number, fmt::format("allocation {} ended first", number));
    const Terms& terms = ledger_->at(number).terms;
    history_.add({number, terms.name, terms.owner.nspace, status});
    placer_->note_change(terms);
    ledger_->remove(number);
    may_fit_more_ = true;
}

void Scheduler::drop_claims_on(Number number, const std::string& reason) {
    for (const Ticket ticket : waiters_.numbered(number))
        drop(ticket, PMIX_ERR_JOB_CANCELED, reason);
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
        drop_claims_on(number, fmt::format("allocation {} expired first", number));
        listener_.log(Severity::info, fmt::format("allocation {} has expired", number));
        listener_.expire(allocation, std::max(0.0, allocation.terms.free_at - now_));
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

void Scheduler::reserve(const std::string& nspace, SiteId host, const IdSet& cpuset) {
    ledger_->reserve(nspace, host, cpuset);
    placer_->reconsider();
    may_fit_more_ = true;
    settle();
}

void Scheduler::reload(std::shared_ptr<const Cluster> cluster) {
    adopt(ledger_->rebuilt(std::move(cluster), ledger_->snapshot()));
}

void Scheduler::roll_back(const Snapshot& saved) {
    ledger_->take_changes();
    adopt(ledger_->rebuilt(ledger_->shared_cluster(), saved));
}

void Scheduler::adopt(Ledger ledger) {
    auto adopted = std::make_unique<Ledger>(std::move(ledger));
    placer_ = std::make_unique<Placer>(*adopted, waiters_, settings_);
    ledger_ = std::move(adopted);
    for (const auto& [number, allocation] : ledger_->allocations()) {
        if (!allocation.vanished.empty())
            listener_.log(Severity::warning,
                          fmt::format("allocation {} is kept, but the cluster no longer has its {}",
                                      number, describe(allocation.vanished)));
        // Its namespace went with the last server, but its processes may still be running.
        if (Terms terms = allocation.terms;
            terms.ephemeral && !present_.contains(terms.owner.nspace) && terms.end > now_) {
            terms.end = now_;
            terms.free_at = std::min(terms.free_at, now_ + settings_.grace);
            ledger_->amend(std::move(terms));
        }
    }
    readmit_waiters();
    settle();
}

} // namespace allot::plugin
