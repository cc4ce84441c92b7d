#include "plugin/schedule/scheduler.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/compile.h>

#include <algorithm>

namespace allot::plugin {

void Scheduler::create(PendingRequest& pending) {
    placer_->admit(pending);
    seek(pending);
}

void Scheduler::extend(PendingRequest& pending) {
    const Allocation& allocation = unexpired_allocation_for(pending);
    if (pending.request.ephemeral && !pending.who.is_same_job(allocation.terms.owner))
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      "only the namespace that asked for an allocation can make it ephemeral");
    // Whatever stands in the way of more time is waiting for this very allocation to end.
    if (!pending.request.jobspec)
        pending.request.immediate = true;
    placer_->admit(pending);
    seek(pending);
}

void Scheduler::reacquire(PendingRequest& pending) {
    unexpired_allocation_for(pending);
    seek(pending);
}

void Scheduler::release(PendingRequest& pending) {
    const double lend = pending.request.lend;
    const Allocation& allocation =
        lend > 0 ? unexpired_allocation_for(pending) : allocation_for(pending);
    const Cluster& cluster = ledger_->cluster();
    const Cut cut = cut_of(pending, allocation.terms);
    Holding left;
    if (lend > 0)
        left = allocation.holding.lent(cluster, cut, now_ + lend);
    else if (!cut.selection.is_everything())
        left = allocation.holding.released(cluster, cut);

    if (left.empty() && lend == 0) {
        const std::string status =
            fmt::format(FMT_COMPILE("released: allocation {} has ended"), pending.number);
        end(pending.number, status);
        return accept(pending, nullptr, status);
    }
    ledger_->replace(pending.number, std::move(left));
    placer_->note_change(allocation.terms);
    may_fit_more_ = true;
    accept(pending, &allocation,
           fmt::format("released: allocation {} keeps {}{}", pending.number,
                       size_of(cluster, allocation.holding.holds()).text(),
                       lend > 0 ? ", and lends the rest for " + format_duration(lend) : ""));
}

void Scheduler::cancel(PendingRequest& pending) {
    std::vector<Ticket> tickets = waiters_named_by(pending);
    if (tickets.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "no such request is waiting");
    std::erase_if(tickets,
                  [&](Ticket ticket) { return !may_cancel(pending, waiters_.at(ticket)); });
    if (tickets.empty())
        throw Refusal(PMIX_ERR_NO_PERMISSIONS,
                      "only its own namespace or the operator may cancel a request");
    if (tickets.size() > 1)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("{} waiting requests could be meant; name just one of them, by "
                                  "PMIX_ALLOC_REQ_ID or PMIX_ALLOC_ID",
                                  tickets.size()));
    const Number number = waiters_.at(tickets[0]).number;
    drop(tickets[0], PMIX_ERR_JOB_CANCELED, "it was cancelled");
    accept(pending, nullptr, fmt::format("request {} is cancelled", number));
}

std::vector<Ticket> Scheduler::waiters_named_by(const PendingRequest& pending) const {
    const AllocRequest& request = pending.request;
    if (request.allocation_id.empty())
        return request.request_id.empty() ? waiters_.of_namespace(pending.who.nspace)
                                          : waiters_.named(request.request_id);
    std::vector<Ticket> tickets =
        waiters_.numbered(AllocationId::parse(request.allocation_id).number);
    if (!request.request_id.empty())
        std::erase_if(tickets, [&](Ticket ticket) {
            return waiters_.at(ticket).request.request_id != request.request_id;
        });
    return tickets;
}

bool Scheduler::may_cancel(const PendingRequest& pending, const PendingRequest& waiter) const {
    if (pending.who.is_same_job(waiter.who) || is_operator(pending))
        return true;
    const Allocation* allocation = ledger_->find(waiter.number);
    const std::string& id = pending.request.allocation_id;
    return allocation && !id.empty() &&
           matches_secret(AllocationId::parse(id).secret.value_or(""), allocation->terms.secret);
}

void Scheduler::drain(PendingRequest& pending) {
    if (!is_operator(pending))
        throw Refusal(PMIX_ERR_NO_PERMISSIONS, "that takes the operator's key");
    const bool drains = pending.directive() == Directive::drain;
    const std::vector<std::string>& nodes = pending.request.part.nodes;
    const Cluster& cluster = ledger_->cluster();
    for (const std::string& node : nodes)
        if (!cluster.find_host(node) && !ledger_->drains().contains(node))
            throw Refusal(PMIX_ERR_NOT_FOUND, "there is no node " + quote(node));
    for (const std::string& node : nodes)
        ledger_->set_drained(node, drains ? std::optional(pending.request.reason) : std::nullopt);
    placer_->reconsider();
    may_fit_more_ = true;
    const std::string list = fold_hostlist(nodes);
    accept(pending, nullptr,
           drains
               ? fmt::format("granted: drained {}, reason {}", list, quote(pending.request.reason))
               : "granted: undrained " + list);
}

bool Scheduler::is_operator(const PendingRequest& pending) const {
    return matches_secret(pending.request.operator_key, settings_.operator_key);
}

const Allocation& Scheduler::unexpired_allocation_for(PendingRequest& pending) const {
    const Allocation& allocation = allocation_for(pending);
    if (allocation.terms.expired)
        throw Refusal(
            PMIX_ERR_NOT_FOUND,
            fmt::format("allocation {} has expired, and can only be released", pending.number));
    return allocation;
}

const Allocation& Scheduler::allocation_for(PendingRequest& pending) const {
    const Allocation& allocation = pending.request.allocation_id.empty()
                                       ? only_allocation_of(pending)
                                       : allocation_by_id(pending);
    pending.number = allocation.terms.number;
    pending.payer = allocation.terms.owner.uid;
    return allocation;
}

const Allocation& Scheduler::allocation_by_id(PendingRequest& pending) const {
    const AllocationId id = AllocationId::parse(pending.request.allocation_id);
    const Allocation* allocation = ledger_->find(id.number);
    if (!allocation)
        throw Refusal(
            PMIX_ERR_NOT_FOUND,
            waiters_.numbered(id.number).empty()
                ? fmt::format("there is no allocation {}", id.number)
                : fmt::format("{} is still waiting, and can only be cancelled", id.number));
    if (id.secret && !matches_secret(*id.secret, allocation->terms.secret))
        throw Refusal(PMIX_ERR_NO_PERMISSIONS,
                      fmt::format("that is not the id of allocation {}", id.number));
    pending.may_know_secret = id.secret || pending.who.is_same_job(allocation->terms.owner);
    if (!pending.may_know_secret && !is_operator(pending))
        throw Refusal(
            PMIX_ERR_NO_PERMISSIONS,
            fmt::format("to change allocation {} takes its whole id, its own namespace or "
                        "the operator's key",
                        id.number));
    return *allocation;
}

const Allocation& Scheduler::only_allocation_of(const PendingRequest& pending) const {
    std::vector<const Allocation*> own = ledger_->of_namespace(pending.who.nspace);
    std::erase_if(own, [&](const Allocation* allocation) {
        return !pending.who.is_same_job(allocation->terms.owner);
    });
    if (own.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND,
                      "no PMIX_ALLOC_ID is given, and the caller has no allocation");
    if (own.size() > 1)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("no PMIX_ALLOC_ID is given, and the caller has {} allocations",
                                  own.size()));
    return *own.front();
}

} // namespace allot::plugin
