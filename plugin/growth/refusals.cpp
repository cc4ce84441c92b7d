#include "plugin/growth/refusals.hpp"

namespace allot::plugin {
namespace {

bool depends_on_growth(const Scheduler& scheduler, const BorrowedNodes& borrowed,
                       const PendingRequest& pending) {
    Occupancy empty(scheduler.ledger().shared_cluster());
    empty.take_free_part(scheduler.rules().lasting_holds(pending));
    for (const LocationId host : borrowed.hosts())
        if (const std::optional<Departure> departure = borrowed.departure_of(host, scheduler.now()))
            empty.set_drained(
                host, !departure->admits(scheduler.rules().free_at(pending, scheduler.now())));
    const Verdict verdict =
        Matcher(scheduler.ledger().shared_cluster()).match(*pending.jobspec(), empty).verdict;
    return verdict != Verdict::granted && verdict != Verdict::undecided;
}

} // namespace

void refuse_dependents(Scheduler& scheduler, const BorrowedNodes& borrowed,
                       const std::vector<Ticket>& tickets, const WhyHopeless& why) {
    std::vector<std::pair<Ticket, std::string>> refused;
    // Waiters come in runs of one shape.
    const PendingRequest* last = nullptr;
    std::optional<std::string> reason;
    for (const Ticket ticket : tickets) {
        if (!scheduler.waiters().contains(ticket) || !scheduler.waiters().at(ticket).parent_knows)
            continue;
        const PendingRequest& pending = scheduler.waiters().at(ticket);
        if (!last || last->extends() || pending.extends() || last->duration != pending.duration ||
            last->who != pending.who || *last->jobspec() != *pending.jobspec())
            reason = depends_on_growth(scheduler, borrowed, *(last = &pending)) ? why(pending)
                                                                                : std::nullopt;
        if (reason)
            refused.emplace_back(ticket, *reason);
    }
    for (const auto& [ticket, words] : refused)
        scheduler.refuse_waiting(ticket, PMIX_ERR_OUT_OF_RESOURCE, words);
}

} // namespace allot::plugin
