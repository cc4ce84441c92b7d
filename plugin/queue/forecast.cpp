#include "plugin/queue/forecast.hpp"

#include <algorithm>
#include <deque>

namespace allot::plugin {
namespace {

constexpr std::size_t most_waiters = 32;
/// In steps of the matcher, with one more for each allocation that it may have to pass.
constexpr std::uint64_t most_cost = 500'000;
/// A forecast that cost more than this is kept for a while, even if the calendar changes.
constexpr std::uint64_t small_cost = 2'000;
constexpr double seconds_kept = 5;

std::vector<Ticket> first_of(const Waiters& waiters) {
    std::vector<Ticket> first;
    for (auto next = waiters.all().begin();
         next != waiters.all().end() && first.size() < most_waiters; ++next)
        first.push_back(next->second);
    return first;
}

} // namespace

Time Forecast::start_of(const PendingRequest& waiter) {
    std::vector<Ticket> first = first_of(waiters_);
    if (std::ranges::count(first, waiter.ticket) == 0)
        return never;
    if (!is_current(first))
        plan(std::move(first));
    const auto start = starts_.find(waiter.ticket);
    return start == starts_.end() ? never : std::max(start->second, now_);
}

bool Forecast::is_current(const std::vector<Ticket>& first) const {
    return (version_ == ledger_.calendar().version() && first_ == first) ||
           (cost_ > small_cost && now_ < made_at_ + seconds_kept);
}

void Forecast::plan(std::vector<Ticket> first) {
    first_ = std::move(first);
    starts_.clear();
    version_ = ledger_.calendar().version();
    made_at_ = now_;
    const std::uint64_t work_before = placer_.work();
    std::deque<std::vector<Hold>> holds;
    std::vector<Assumptions::Added> planned;
    std::set<const Queue*> unknown; ///< queues in which nothing can be said of the rest
    for (const Ticket ticket : first_) {
        PendingRequest& waiter = waiters_.at(ticket);
        if (const Guarantee* guarantee = guarantees_.find(waiter); guarantee && guarantee->gatherer)
            unknown.insert(waiter.queue);
        const std::optional<SizeLimit> most = planner_.allowance(waiter);
        if (waiter.standing != Standing::ordinary || !most || unknown.contains(waiter.queue) ||
            placer_.work() > work_before + most_cost)
            continue;
        FitQuery query = planner_.fit_query(waiter, *most);
        query.assumed.added = planned;
        query.view = Planner::trial_view;
        const std::optional<Fit> fit = first_fit(ledger_.calendar(), query);
        if (!fit) {
            unknown.insert(waiter.queue);
            continue;
        }
        starts_[ticket] = fit->window.from.time;
        planned.push_back(
            {{BookingKind::reservation, waiter.number, fit->window.from.time, fit->window.until},
             holds.emplace_back(sorted_holds(ledger_.cluster(), fit->placement))});
    }
    cost_ = placer_.work() - work_before + ledger_.allocations().size();
}

} // namespace allot::plugin
