#include "plugin/schedule/step_requests.hpp"

#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {

void StepRequests::start(PendingRequest& pending) {
    const AllocRequest& request = pending.request;
    if (request.step != 0)
        return take_over(pending);
    const std::vector<const Allocation*> allocations =
        request.allocation_id.empty() ? with_slots_of(pending.who)
                                      : std::vector{&access_.live_allocation_for(pending)};
    const std::int64_t wanted = request.part.slot_count;
    std::size_t most_idle = 0;
    for (const Allocation* allocation : allocations) {
        if (allocation->terms.expired || allocation->awaits_steps)
            continue;
        std::vector<Slot> slots =
            steps_.idle_slots(ledger_.cluster(), *allocation, request.part.label);
        most_idle = std::max(most_idle, slots.size());
        if (std::ssize(slots) < std::max<std::int64_t>(wanted, 1))
            continue;
        slots.resize(wanted > 0 ? wanted : slots.size());
        pending.number = allocation->terms.number;
        const JobStep& step = steps_.start(
            ledger_.cluster(), {0, pending.number, pending.who, request.command, now_}, slots);
        return reporter_.accept(pending, allocation,
                                fmt::format("granted: job step {} runs on {} of allocation {}",
                                            step.number, counted(std::ssize(slots), "slot"),
                                            pending.number),
                                step.number, slots);
    }
    if (allocations.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND,
                      Reason::format("no {} is given, and the caller has no allocation",
                                     Mention{PMIX_ALLOC_ID}));
    throw Refusal(
        PMIX_ERR_RESOURCE_BUSY,
        fmt::format("it needs {}{}, and {} has {} idle",
                    counted(std::max<std::int64_t>(wanted, 1), "slot"),
                    request.part.label.empty() ? "" : " labelled " + quote(request.part.label),
                    pending.number != 0 ? fmt::format("allocation {}", pending.number)
                                        : "no allocation of the caller's",
                    pending.number != 0 ? std::to_string(most_idle)
                                        : "more than " + std::to_string(most_idle)));
}

/// A job's launch cores count once they have been extended.
std::vector<const Allocation*> StepRequests::with_slots_of(const Requester& who) const {
    std::vector<const Allocation*> own = access_.allocations_of(who);
    for (const Allocation* launch : ledger_.launched(who.nspace))
        if (who.is_same_job(launch->terms.owner) &&
            !steps_.idle_slots(ledger_.cluster(), *launch, "").empty())
            own.push_back(launch);
    return own;
}

void StepRequests::take_over(PendingRequest& pending) {
    const JobStep* step = step_for(pending);
    if (!step)
        throw Refusal(PMIX_ERR_NOT_FOUND,
                      fmt::format("there is no job step {}", pending.request.step));
    pending.number = step->allocation;
    steps_.set_runner({step->number, pending.who, pending.request.ranks});
    reporter_.accept(pending, nullptr,
                     fmt::format("granted: runs ranks of job step {}", step->number), step->number);
    endings_.repeat_stops(pending.number);
}

void StepRequests::end(PendingRequest& pending) {
    const AllocRequest& request = pending.request;
    if (const JobStep* step = step_for(pending)) {
        pending.number = step->allocation;
        endings_.note_outcome(*step, request.exit_code, request.reason);
        endings_.end_ranks(request.step, request.ranks);
    }
    reporter_.accept(pending, nullptr,
                     request.ranks.empty()
                         ? fmt::format("job step {} has ended", request.step)
                         : fmt::format("ranks {} of job step {} have ended",
                                       first_bytes(request.ranks.text(), 100), request.step));
}

void StepRequests::requeue(PendingRequest& pending) {
    const JobStep* step = pending.dry_run ? nullptr : step_for(pending);
    if (!step || !step->starter.is_same_job(pending.who))
        return;
    if (const std::optional<JobStep::Turn> turn = steps_.take_turn(step->number)) {
        pending.since = turn->since;
        pending.place = {0, turn->key, turn->arrival};
    }
}

const JobStep* StepRequests::step_for(const PendingRequest& pending) const {
    const JobStep* step = steps_.find(pending.request.step);
    if (step && step->starter.uid != pending.who.uid)
        throw Refusal(PMIX_ERR_NO_PERMISSIONS,
                      fmt::format("job step {} is another user's", step->number));
    return step;
}

} // namespace allot::plugin
