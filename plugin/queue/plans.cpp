#include "plugin/queue/plans.hpp"

#include "matcher/write/hosts.hpp"
#include "plugin/ledger/restore.hpp"

#include <utility>

namespace allot::plugin {
namespace {

/// A start that is later than this is planned anew, or it could run far into other reservations.
constexpr double most_seconds_late = 60;

} // namespace

SavedPlan Plans::plan_of(const PendingRequest& waiter) const {
    SavedPlan plan = waiter.former;
    if (const Guarantee* guarantee = guarantees_.find(waiter)) {
        plan = {.serial = guarantee->serial,
                .from = guarantee->window.from,
                .until = guarantee->window.until,
                .has_new_tie = guarantee->has_new_tie};
        if (!guarantee->gatherer)
            plan.resources = ledger_.names().name(Holding(ledger_.cluster(), guarantee->placement));
        for (const auto& [location, holds] : guarantee->gathered)
            if (ledger_.cluster().is_host(location))
                plan.gathered_on.push_back(ledger_.cluster().location(location).name);
    }
    plan.is_overdue = waiter.place.key == 0;
    return plan;
}

void Plans::restore() {
    Occupancy empty(ledger_.shared_cluster());
    std::vector<PendingRequest*> advance;
    std::vector<std::pair<PendingRequest*, SavedPlan>> restored;
    // Those behind a waiter that has lost its guarantee would otherwise go before it.
    bool is_order_broken = false;
    for (const auto& [place, ticket] : waiters_.all()) {
        PendingRequest& waiter = waiters_.at(ticket);
        if (waiter.standing == Standing::unfit)
            continue;
        SavedPlan plan = std::exchange(waiter.former, {});
        if (plan.serial == 0 || !waiter.awaited.empty() ||
            (is_order_broken && !waiter.is_advance()))
            continue;
        if (plan.from == eventually ? restore_gathering(waiter)
                                    : restore_start(waiter, plan, empty))
            restored.emplace_back(&waiter, std::move(plan));
        else if (waiter.is_advance())
            advance.push_back(&waiter);
        else
            is_order_broken = true;
    }
    for (const auto& [waiter, plan] : restored)
        guarantees_.resume(*waiter, plan);
    // Older waiters could not take their guarantees from them before either.
    for (PendingRequest* waiter : advance)
        planner_.plan(*waiter);
}

bool Plans::restore_start(PendingRequest& waiter, const SavedPlan& plan, Occupancy& empty) {
    if (plan.from.time < now_ - most_seconds_late || plan.resources.empty())
        return false;
    const SavedMatches* named = &plan.resources;
    const Restored found = std::move(plugin::restore({&named, 1}, ledger_.names(), empty).front());
    if (found.promise && !found.promise->missing.empty())
        return false;
    const Fit fit{{plan.from, plan.until}, found.holding.placement()};
    // A later grant may have been let in because it ends at that very time.
    const Window window{Moment::after(plan.from.time), plan.until};
    const Occupancy& then = ledger_.calendar().during(window, {}, Planner::trial_view);
    if (!then.can_take(found.holding.holds()) || !fits_on_hosts_of(fit, waiter, then))
        return false;
    guarantees_.reserve(waiter, fit, planner_.size_for_caps(waiter, fit.placement));
    return true;
}

/// The hosts may have other properties by now, and the waiter's queue other nodes or limits.
bool Plans::fits_on_hosts_of(const Fit& fit, const PendingRequest& waiter, const Occupancy& then) {
    const std::optional<SizeLimit> most = planner_.allowance(waiter);
    if (!most ||
        (!waiter.extends() && fit.window.from.time + planner_.length_of(waiter) > fit.window.until))
        return false;
    Constraint on_hosts{Constraint::Op::hostlist};
    for (const LocationId host : hosts_of(ledger_.cluster(), fit.placement))
        on_hosts.values.push_back(ledger_.cluster().location(host).name);
    PendingRequest trial{.narrowed = *waiter.jobspec(), .known = fit.placement};
    if (!on_hosts.values.empty())
        trial.narrowed->constraints = both(waiter.jobspec()->constraints, std::move(on_hosts));
    return placer_.place(trial, then, *most, Placer::Ranges::least).has_value();
}

bool Plans::restore_gathering(PendingRequest& waiter) {
    const std::optional<SizeLimit> most = planner_.allowance(waiter);
    const std::optional<Placement> placement =
        most ? placer_.place(waiter, planner_.eventually_for(waiter), *most, Placer::Ranges::least)
             : std::nullopt;
    if (placement)
        guarantees_.start_gathering(waiter, planner_.size_for_caps(waiter, *placement));
    return placement.has_value();
}

void Plans::update_saved() {
    for (const Ticket ticket : waiters_.take_unsaved()) {
        const PendingRequest& waiter = waiters_.at(ticket);
        const auto found = ledger_.requests().find(waiter.number);
        if (found == ledger_.requests().end())
            continue;
        SavedRequest saved = found->second;
        saved.plan = plan_of(waiter);
        std::erase_if(saved.request.after, [&](const Prerequisite& one) {
            return !waiter.awaited.contains(one.number);
        });
        if (saved != found->second)
            ledger_.save_request(waiter.number, std::move(saved));
    }
}

} // namespace allot::plugin
