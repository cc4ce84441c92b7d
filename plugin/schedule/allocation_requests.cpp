#include "plugin/schedule/allocation_requests.hpp"

#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {

void AllocationRequests::create(PendingRequest& pending) {
    access_.check_priority(pending, rules_.queue_for(pending));
    find_awaited(pending);
    step_requests_.requeue(pending);
    if (!pending.dry_run)
        access_.note_present(pending.request.target.empty() ? pending.who.nspace
                                                            : pending.request.target);
    queue_.submit(pending);
}

void AllocationRequests::extend(PendingRequest& pending) {
    const Terms& terms = access_.live_allocation_for(pending).terms;
    if (pending.request.elastic)
        return set_range(pending, terms);
    if (pending.request.ephemeral && !pending.who.is_same_job(terms.owner))
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      "only the namespace that asked for an allocation can make it ephemeral");
    if (pending.request.ephemeral)
        access_.note_present(pending.who.nspace);
    access_.check_priority(pending, rules_.queue_for(pending));
    find_awaited(pending);
    // Whatever stands in the way of more time is waiting for this very allocation to end.
    if (!pending.request.jobspec)
        pending.request.immediate = true;
    queue_.submit(pending);
}

void AllocationRequests::set_range(const PendingRequest& pending, Terms terms) {
    if (pending.dry_run)
        throw Refusal(PMIX_ERR_NOT_SUPPORTED, "a new range asks for nothing that could be tried");
    const Jobspec& range = *pending.request.jobspec;
    terms.elastic = to_json(range);
    ledger_.amend(std::move(terms));
    elastic_.note_new_range(pending.number);
    reclaimer_.look_again();
    reporter_.accept(pending, &ledger_.at(pending.number),
                     fmt::format("granted: allocation {} is elastic, with the range {}",
                                 pending.number, range.resources.front().count.text()));
}

void AllocationRequests::find_awaited(PendingRequest& pending) const {
    for (const auto& [number, scheme] : pending.request.after) {
        const Allocation* allocation = ledger_.find(number);
        const History::Entry* ended = allocation ? nullptr : reporter_.history().find(number);
        const bool is_to_end = allocation || !waiters_.numbered(number).empty();
        if (number == pending.number)
            throw Refusal(PMIX_ERR_BAD_PARAM, "an allocation cannot wait for its own release");
        if (!is_to_end && !ended)
            throw Refusal(PMIX_ERR_NOT_FOUND,
                          fmt::format("it depends on allocation {}, which is not known", number));
        const bool succeeded = !is_to_end && ended->succeeded;
        const bool is_decided = !is_to_end || (allocation && allocation->terms.expired);
        if (is_decided && !Prerequisite{number, scheme}.is_met_by(succeeded))
            throw failed_dependency(number, succeeded);
        if (is_to_end)
            pending.awaited.insert(number);
    }
}

void AllocationRequests::release(PendingRequest& pending) {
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
bool AllocationRequests::release_launch_cores(PendingRequest& pending) {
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

void AllocationRequests::reacquire(PendingRequest& pending) {
    access_.live_allocation_for(pending);
    queue_.submit(pending);
}

void AllocationRequests::cancel(PendingRequest& pending) {
    const Ticket ticket = access_.waiter_for(pending);
    const Number number = waiters_.at(ticket).number;
    queue_.drop(ticket, Refusal(PMIX_ERR_JOB_CANCELED, "it was cancelled"));
    reporter_.accept(pending, nullptr, fmt::format("request {} is cancelled", number));
}

} // namespace allot::plugin
