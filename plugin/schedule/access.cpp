#include "plugin/schedule/access.hpp"

#include "matcher/text/words.hpp"
#include "plugin/schedule/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {
namespace {

bool is_open_to(const Requester& who, const Terms& terms) {
    return who.is_same_job(terms.owner) || (terms.shared && who.uid == terms.owner.uid);
}

} // namespace

const Allocation& Access::allocation_for(PendingRequest& pending) const {
    const Allocation* allocation =
        pending.request.allocation_id.empty() ? by_name(pending) : &by_id(pending);
    if (!allocation)
        allocation = &only_allocation_of(pending);
    pending.number = allocation->terms.number;
    pending.payer = allocation->terms.owner.uid;
    return *allocation;
}

const Allocation& Access::live_allocation_for(PendingRequest& pending) const {
    const Allocation& allocation = allocation_for(pending);
    if (allocation.terms.expired || allocation.awaits_steps)
        throw Refusal(PMIX_ERR_NOT_FOUND,
                      fmt::format("allocation {} {}, and can only be released", pending.number,
                                  allocation.terms.expired ? "has expired" : "is ending"));
    return allocation;
}

const Allocation& Access::by_id(PendingRequest& pending) const {
    const AllocationId id = AllocationId::parse(pending.request.allocation_id);
    const Allocation* allocation = ledger_.find(id.number);
    if (!allocation)
        throw Refusal(
            PMIX_ERR_NOT_FOUND,
            waiters_.numbered(id.number).empty()
                ? fmt::format("there is no allocation {}", id.number)
                : fmt::format("{} is still waiting, and can only be cancelled", id.number));
    if (id.secret && !matches_secret(*id.secret, allocation->terms.secret))
        throw Refusal(PMIX_ERR_NO_PERMISSIONS,
                      fmt::format("that is not the id of allocation {}", id.number));
    pending.may_know_secret = id.secret || is_open_to(pending.who, allocation->terms);
    if (!pending.may_know_secret && !is_operator(pending))
        throw Refusal(
            PMIX_ERR_NO_PERMISSIONS,
            fmt::format("to change allocation {} takes its whole id, its own namespace or "
                        "the operator's key",
                        id.number));
    return *allocation;
}

/// A name finds the caller's own allocations first. A caller that has none also finds those that
/// its user has shared, or has left behind: a tool such as palloc is a new namespace each time.
const Allocation* Access::by_name(const PendingRequest& pending) const {
    const Requester& who = pending.who;
    const std::string& name = pending.request.request_id;
    std::vector<const Allocation*> named = ledger_.named(name);
    const bool has_own = !named.empty() && !allocations_of(who).empty();
    std::erase_if(named, [&](const Allocation* allocation) {
        const Terms& terms = allocation->terms;
        return has_own ? !who.is_same_job(terms.owner)
                       : !is_open_to(who, terms) &&
                             (who.uid != terms.owner.uid || is_present(terms.owner.nspace));
    });
    if (named.size() > 1)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      Reason::format("{} allocations are named {}; give the {} of one",
                                     named.size(), quote(name), Mention{PMIX_ALLOC_ID}));
    return named.empty() ? nullptr : named.front();
}

std::vector<const Allocation*> Access::allocations_of(const Requester& who) const {
    std::vector<const Allocation*> own = ledger_.of_namespace(who.nspace);
    std::erase_if(own, [&](const Allocation* allocation) {
        return !who.is_same_job(allocation->terms.owner) || allocation->terms.launch;
    });
    return own;
}

const Allocation& Access::only_allocation_of(const PendingRequest& pending) const {
    const std::vector<const Allocation*> own = allocations_of(pending.who);
    if (own.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND,
                      Reason::format("no {} is given, and the caller has no allocation",
                                     Mention{PMIX_ALLOC_ID}));
    if (own.size() > 1)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      Reason::format("no {} is given, and the caller has {} allocations",
                                     Mention{PMIX_ALLOC_ID}, own.size()));
    return *own.front();
}

Ticket Access::waiter_for(const PendingRequest& cancellation) const {
    std::vector<Ticket> tickets = waiters_named_by(cancellation);
    if (tickets.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "no such request is waiting");
    std::erase_if(tickets,
                  [&](Ticket ticket) { return !may_cancel(cancellation, waiters_.at(ticket)); });
    if (tickets.empty())
        throw Refusal(PMIX_ERR_NO_PERMISSIONS,
                      "only its own namespace or the operator may cancel a request");
    if (tickets.size() > 1)
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      Reason::format("{} waiting requests could be meant; name just one of them, "
                                     "by {} or {}",
                                     tickets.size(), Mention{PMIX_ALLOC_REQ_ID},
                                     Mention{PMIX_ALLOC_ID}));
    return tickets.front();
}

std::vector<Ticket> Access::waiters_named_by(const PendingRequest& cancellation) const {
    const AllocRequest& request = cancellation.request;
    if (request.allocation_id.empty())
        return request.request_id.empty() ? waiters_.of_namespace(cancellation.who.nspace)
                                          : waiters_.named(request.request_id);
    std::vector<Ticket> tickets =
        waiters_.numbered(AllocationId::parse(request.allocation_id).number);
    if (!request.request_id.empty())
        std::erase_if(tickets, [&](Ticket ticket) {
            return waiters_.at(ticket).request.request_id != request.request_id;
        });
    return tickets;
}

bool Access::may_cancel(const PendingRequest& cancellation, const PendingRequest& waiter) const {
    const Requester& who = cancellation.who;
    if (who.is_same_job(waiter.who) || is_operator(cancellation) ||
        (who.uid == waiter.who.uid && waiter.request.no_wait && !is_present(waiter.who.nspace)))
        return true;
    const Allocation* allocation = ledger_.find(waiter.number);
    const std::string& id = cancellation.request.allocation_id;
    return !id.empty() && matches_secret(AllocationId::parse(id).secret.value_or(""),
                                         allocation ? allocation->terms.secret : waiter.secret);
}

void Access::check_operator(const PendingRequest& pending) const {
    if (!is_operator(pending))
        throw Refusal(PMIX_ERR_NO_PERMISSIONS, "that takes the operator's key");
}

void Access::check_priority(const PendingRequest& pending, const Queue* queue) const {
    const std::int64_t highest = queue ? queue->priority : 0;
    if (pending.request.priority.value_or(highest) > highest && !is_operator(pending))
        throw Refusal(PMIX_ERR_NO_PERMISSIONS,
                      fmt::format("a priority above {} takes the operator's key", highest));
}

bool Access::is_operator(const PendingRequest& pending) const {
    return matches_secret(pending.request.operator_key, settings_.operator_key);
}

} // namespace allot::plugin
