#include "plugin/schedule/placer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {
namespace {

Outcome busy(std::string reason) {
    return {Verdict::busy, {}, std::move(reason)};
}

bool can_grant(const Occupancy& occupancy, const Placement& placement) {
    const std::vector<Hold> holds = holds_of(occupancy.cluster(), placement);
    const auto is_drained = [&](const Hold& hold) { return occupancy.is_drained(hold.location); };
    return std::ranges::none_of(holds, is_drained) && occupancy.can_take(holds);
}

} // namespace

void BackgroundSearch::run() {
    Matcher matcher(cluster);
    now = matcher.match(jobspec, occupancy, options);
    if (wants_empty || now.verdict == Verdict::busy || now.verdict == Verdict::undecided)
        empty = matcher.match_empty(jobspec, options);
}

Placer::Placer(Ledger& ledger, Waiters& waiters, const Settings& settings)
    : ledger_(ledger), waiters_(waiters), settings_(settings), rules_(ledger, settings),
      matcher_(ledger.shared_cluster()), inline_(settings.search) {
    inline_.work_limit = std::min(inline_.work_limit, settings.inline_work);
}

void Placer::admit(PendingRequest& pending) {
    rules_.apply(pending);
    if (!pending.jobspec() || !rules_.limits_size(pending))
        return;
    const Outcome outcome = matcher_.match_empty(*pending.jobspec(), inline_);
    if (outcome.verdict == Verdict::granted)
        learn_need(pending, outcome.placement);
}

void Placer::learn_need(PendingRequest& pending, const Placement& on_empty_machine) {
    if (!rules_.limits_size(pending))
        return;
    pending.need = rules_.growth(pending, on_empty_machine);
    if (const std::string reason = rules_.past_limit(pending, *pending.need); !reason.empty())
        throw Refusal(PMIX_ERR_BAD_PARAM, reason);
}

void Placer::check_beside_its_own(const PendingRequest& pending) {
    if (!pending.jobspec())
        return;
    std::vector<Hold> extended;
    Guards own;
    if (pending.directive() == Directive::extend) {
        extended =
            holds_of(ledger_.cluster(), ledger_.at(pending.number).holding.owned().placement);
        own.push_back({extended});
    }
    for (auto [entry, end] = ledger_.reservations().equal_range(pending.who.nspace); entry != end;
         ++entry)
        own.push_back({entry->second.holds});
    if (own.empty())
        return;

    Occupancy& empty = empty_ ? *empty_ : empty_.emplace(ledger_.shared_cluster());
    const Fence fence(empty, own);
    const Outcome outcome = matcher_.match(*pending.jobspec(), empty, inline_);
    if (outcome.verdict == Verdict::busy)
        throw Refusal(PMIX_ERR_OUT_OF_RESOURCE,
                      fmt::format("it can never fit beside {}: {}",
                                  extended.empty() ? "the cores that its own job runs on"
                                                   : "what the allocation already has",
                                  outcome.reason));
}

Outcome Placer::place(PendingRequest& pending, Time now) {
    if (pending.directive() == Directive::reacquire)
        return place_loans(pending, now);
    const bool extends = pending.directive() == Directive::extend;
    if (extends) // The allocation may have changed while it waited.
        rules_.apply(pending);
    if (std::string reason = pending.need ? rules_.over_cap(pending, *pending.need) : "";
        !reason.empty())
        return busy(std::move(reason));

    Outcome outcome = pending.jobspec() ? place_resources(pending, now) : Outcome{Verdict::granted};
    if (outcome.verdict != Verdict::granted)
        return outcome;
    std::string reason = extends && pending.duration > 0 ? why_no_longer(pending, now) : "";
    if (reason.empty() && pending.jobspec() && rules_.limits_size(pending)) {
        // A used machine may offer only a more scattered placement than an empty one does.
        const Size growth = rules_.growth(pending, outcome.placement);
        reason = rules_.past_limit(pending, growth);
        if (reason.empty())
            reason = rules_.over_cap(pending, growth);
    }
    return reason.empty() ? std::move(outcome) : busy(std::move(reason));
}

/// Most requests that do not fit are turned away by the first match, before any plan is made.
Outcome Placer::place_resources(PendingRequest& pending, Time now) {
    Outcome outcome = match(pending, ledger_.occupancy());
    if (outcome.verdict != Verdict::granted)
        return outcome;
    // One that has its turn again goes before the plan, and may take what that counted on.
    if (plan_ && pending.ticket < plan_->ticket)
        plan_.reset();
    const Guards guards = guards_for(pending, now);
    if (guards.empty())
        return outcome;
    const std::vector<Hold> holds = sorted_holds(ledger_.cluster(), outcome.placement);
    if (fits(holds, guards))
        return outcome;

    const Fence fence(ledger_.occupancy(), guards);
    outcome = match(pending, ledger_.occupancy());
    if (outcome.verdict == Verdict::busy)
        outcome.reason = in_the_way(guards, holds).reason(now);
    return outcome;
}

/// A lender comes before every waiter, since plans leave its loans alone.
Outcome Placer::place_loans(const PendingRequest& pending, Time now) {
    const Allocation& lender = ledger_.at(pending.number);
    const Terms& terms = lender.terms;
    if (lender.holding.loans().empty())
        throw Refusal(PMIX_ERR_BAD_PARAM,
                      fmt::format("allocation {} has lent nothing", pending.number));
    const Holding next = lender.holding.reacquired(ledger_.cluster(), cut_of(pending, terms));
    if (fits_in_place_of(lender.holding, next.holds(), loans_due_before(terms.end, pending.number)))
        return {Verdict::granted};
    return busy(lender.holding.loans().back().due > now
                    ? "what was lent is in use, and is not yet due"
                    : "what was lent is still in use");
}

std::string Placer::why_no_longer(const PendingRequest& pending, Time now) {
    const Allocation& allocation = ledger_.at(pending.number);
    const Holding& holding = allocation.holding;
    if (allocation.terms.end == never)
        return {};
    Guards guards = guards_for(pending, now);
    // Its own loans are not in its way, and a start that is unknown cannot be put off.
    std::erase_if(guards, [&](const Guard& guard) {
        return guard.is_loan ? guard.keeper == pending.number : guard.needed_at == never;
    });
    for (const Loan& loan : holding.loans())
        for (const Guard& guard : guards)
            if (compete(loan.holds, guard.holds))
                return guard.reason(now);
    if (guards.empty() || fits_in_place_of(holding, holding.holds(), guards))
        return {};
    return in_the_way(guards, holding.holds()).reason(now);
}

Outcome Placer::match(PendingRequest& pending, const Occupancy& occupancy) {
    if (!pending.is_hard) {
        Outcome outcome = matcher_.match(*pending.jobspec(), occupancy, inline_);
        work_ += outcome.work;
        if (outcome.verdict != Verdict::undecided)
            return outcome;
        pending.is_hard = true;
    }
    if (pending.known && can_grant(occupancy, *pending.known))
        return {Verdict::granted, *pending.known};
    return {Verdict::undecided, {}, "the search for a placement goes on"};
}

bool Placer::fits(std::span<const Hold> holds, const Guards& guards) {
    const Fence fence(ledger_.occupancy(), guards, holds);
    return ledger_.occupancy().can_take(holds);
}

bool Placer::fits_in_place_of(const Holding& old, std::span<const Hold> holds,
                              const Guards& guards) {
    ledger_.occupancy().give_back(old.holds());
    const bool fitted = fits(holds, guards);
    ledger_.occupancy().take(old.holds());
    return fitted;
}

BackgroundSearch Placer::search_for(const PendingRequest& pending, Time now) {
    const Fence fence(ledger_.occupancy(), guards_for(pending, now));
    return {pending.ticket,      ledger_.shared_cluster(),
            ledger_.occupancy(), *pending.jobspec(),
            settings_.search,    rules_.limits_size(pending) && !pending.need};
}

} // namespace allot::plugin
