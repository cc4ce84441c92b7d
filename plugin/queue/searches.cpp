#include "plugin/queue/searches.hpp"

#include <utility>

namespace allot::plugin {

void Searches::add(PendingRequest& waiter) {
    if (!std::exchange(waiter.awaits_search, true))
        tickets_.push_back(waiter.ticket);
}

void Searches::remove(PendingRequest& waiter) {
    if (std::exchange(waiter.awaits_search, false))
        std::erase(tickets_, waiter.ticket);
}

BackgroundSearch Searches::take() {
    PendingRequest& waiter = waiters_.at(tickets_.front());
    tickets_.pop_front();
    waiter.awaits_search = false;
    ++waiter.searches;
    SearchOptions options = settings_.search;
    options.most = planner_.allowance(waiter).value_or(rules_.limit(waiter));
    const Calendar& calendar = ledger_.calendar();
    waiter.searched_version = calendar.version();
    return {waiter.ticket,
            ledger_.shared_cluster(),
            calendar.during(planner_.window_now(waiter), guarantees_.assumptions_for(waiter, now_),
                            Planner::now_view),
            *waiter.jobspec(),
            std::move(options),
            rules_.limit(waiter)};
}

bool Searches::conclude(PendingRequest& waiter, BackgroundSearch& search, NodeProvider* parent) {
    if (search.cluster != ledger_.shared_cluster() || search.jobspec != *waiter.jobspec()) {
        add(waiter);
        return false;
    }
    if (search.now.verdict == Verdict::granted) {
        waiter.known = std::move(search.now.placement);
        return true;
    }
    const bool is_immediate = waiter.request.immediate;
    if (!parent || is_immediate || parent->obstacle_to(waiter))
        diagnosis_.refuse_if_hopeless(waiter, *search.empty);
    const bool fits_empty = search.empty->verdict == Verdict::granted;
    if (search.now.verdict == Verdict::undecided && (!fits_empty || is_immediate))
        throw Refusal::undecided(search.now.reason);
    if (is_immediate)
        throw Refusal(PMIX_ERR_RESOURCE_BUSY, search.now.reason);
    if (fits_empty && !waiter.known)
        waiter.known = std::move(search.empty->placement);
    if (waiter.reason.cause == WaitCause::search || waiter.reason.cause == WaitCause::resources)
        waiters_.set_reason(waiter, {WaitCause::resources, std::move(search.now.reason)});
    return false;
}

void Searches::check_worth_another(const PendingRequest& waiter) {
    constexpr int most_searches = 3;
    if (!waiter.awaits_search || waiter.searches >= most_searches)
        throw Refusal(PMIX_ERR_RESOURCE_BUSY, "others took each placement as soon as it was found");
}

} // namespace allot::plugin
