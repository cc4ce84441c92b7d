#include "plugin/queue/diagnosis.hpp"

#include "include/allot.h"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {

namespace {

using Ranges = Placer::Ranges;

void count_threads(std::vector<Request>& requests) {
    for (Request& request : requests) {
        if (request.type == "core" && request.with.empty())
            request.type = "hwthread";
        count_threads(request.with);
    }
}

} // namespace

WaitReason Diagnosis::first_reason(PendingRequest& pending, NodeProvider* parent) {
    if (!pending.jobspec())
        return reason_for(pending, {Verdict::granted});
    Outcome outcome = placer_.judge(pending, &ledger_.occupancy(), rules_.limit(pending));
    const bool is_busy = outcome.verdict == Verdict::busy;
    try {
        refuse_if_hopeless(pending, outcome);
        if (is_busy || pending.extends())
            check_beside_its_own(pending);
    } catch (const Refusal& refusal) {
        if (refusal.status() != PMIX_ERR_OUT_OF_RESOURCE || !parent)
            throw;
        const std::optional<std::string> obstacle = parent->obstacle_to(pending);
        if (!obstacle)
            return {WaitCause::resources, refusal.what()};
        if (obstacle->empty())
            throw;
        throw Refusal(refusal.status(), Reason::format("{}; {}", refusal.reason(), *obstacle));
    }
    if (const auto other = is_busy && pending.extends() ? deadlocked_with(pending) : std::nullopt)
        return {.cause = WaitCause::deadlock, .other = *other};
    return reason_for(pending, std::move(outcome));
}

WaitReason Diagnosis::present_reason(PendingRequest& pending) {
    if (!pending.jobspec())
        return reason_for(pending, {Verdict::granted});
    // The matcher's short way to a reason is only for what would fit the empty machine.
    if (pending.is_hard || (pending.parent_knows && pending.standing != Standing::guaranteed) ||
        (pending.reason.cause == WaitCause::deadlock && ledger_.find(pending.reason.other) &&
         !waiters_.numbered(pending.reason.other).empty()))
        return pending.reason;
    return reason_for(pending, placer_.judge(pending, &ledger_.occupancy(), rules_.limit(pending),
                                             OnRefusal::explain));
}

void Diagnosis::refuse_if_hopeless(PendingRequest& pending, const Outcome& outcome) {
    if (outcome.verdict == Verdict::invalid)
        throw Refusal(PMIX_ERR_BAD_PARAM, outcome.reason);
    if (outcome.verdict != Verdict::impossible)
        return;
    if (!outcome.exceeds_most)
        throw Refusal(PMIX_ERR_OUT_OF_RESOURCE,
                      would_fit_as_threads(pending)
                          ? Reason::format("{}; it would fit with {}", outcome.reason,
                                           Mention{ALLOT_HWTHREADS})
                          : Reason(outcome.reason));
    const Outcome unlimited = placer_.judge(pending, nullptr, {});
    const std::string reason =
        unlimited.verdict == Verdict::granted
            ? rules_.past_limit(pending, rules_.growth(pending, unlimited.placement))
            : "";
    throw Refusal(PMIX_ERR_BAD_PARAM, reason.empty() ? outcome.reason : reason);
}

/// Batch systems count hardware threads as CPUs, and users pass their counts on.
bool Diagnosis::would_fit_as_threads(const PendingRequest& pending) {
    const Occupancy& now = ledger_.occupancy();
    const TypeId thread = ledger_.cluster().known().hwthread;
    if (pending.request.hwthreads || thread == no_type ||
        now.free_in(0, thread) <= free_totals(now).cores)
        return false;
    PendingRequest other{.narrowed = *pending.jobspec()};
    count_threads(other.narrowed->resources);
    return placer_.judge(other, nullptr, {}).verdict == Verdict::granted;
}

WaitReason Diagnosis::reason_for(PendingRequest& pending, Outcome on_held) {
    if (pending.directive() == Directive::reacquire) {
        const std::vector<Loan> loans = ledger_.at(pending.number).holding.loans();
        return {.cause = WaitCause::borrowed, .time = loans.empty() ? never : loans.back().due};
    }
    if (!pending.awaited.empty())
        return {.cause = WaitCause::dependency, .other = *pending.awaited.begin()};
    if (pending.request.begin > now_)
        return {.cause = WaitCause::begin, .time = pending.request.begin};
    if (std::string cap = settings_.caps_users() ? over_cap(pending, on_held) : ""; !cap.empty()) {
        if (const PendingRequest* claimant = guarantees_.claimant_ahead_of(pending))
            cap += fmt::format(", counting request {}, which goes first", claimant->number);
        return {WaitCause::cap, std::move(cap)};
    }
    if (on_held.verdict == Verdict::undecided)
        return {WaitCause::search};
    if (on_held.verdict != Verdict::granted)
        return {WaitCause::resources, std::move(on_held.reason)};

    if (const Booking* booking = planner_.against_more_time(pending))
        return reason_for(*booking);
    const auto in_the_way = ledger_.calendar().in_the_way(
        holds_of(ledger_.cluster(), on_held.placement), planner_.window_now(pending),
        guarantees_.assumptions_for(pending, now_));
    if (!in_the_way.empty())
        return reason_for(in_the_way.front()->booking);
    // It has not had its turn since this came free, so nothing has been gathered there yet.
    if (!guarantees_.empty() && guarantees_.all().begin()->first < pending.place)
        return {.cause = WaitCause::reserved,
                .other = guarantees_.all().begin()->second.waiter->number};
    return pending.reason;
}

WaitReason Diagnosis::reason_for(const Booking& in_the_way) const {
    if (in_the_way.kind == BookingKind::departure)
        return {WaitCause::resources, "the nodes that it needs are borrowed, and go back too soon"};
    if (in_the_way.kind == BookingKind::loan)
        return {.cause = WaitCause::lent, .other = in_the_way.whose, .time = in_the_way.from};
    return {.cause = WaitCause::reserved,
            .other = in_the_way.whose,
            .time = in_the_way.from - settings_.grace};
}

/// Empty unless it is the cap that stands in the way.
std::string Diagnosis::over_cap(PendingRequest& pending, const Outcome& on_held) {
    const Usage usage = guarantees_.usage_for(pending);
    const std::optional<SizeLimit> most = rules_.allowance(pending, usage);
    if (!most)
        return rules_.over_cap(pending, usage, {});
    if (!pending.jobspec())
        return {};
    const bool fits_now = on_held.verdict == Verdict::granted;
    const Outcome sized =
        fits_now ? on_held : placer_.judge(pending, nullptr, rules_.limit(pending));
    if (sized.verdict != Verdict::granted)
        return {};
    std::string reason = rules_.over_cap(pending, usage, rules_.growth(pending, sized.placement));
    if (reason.empty() ||
        placer_.place(pending, fits_now ? ledger_.occupancy() : planner_.eventually_for(pending),
                      *most, Ranges::least))
        return {};
    return reason;
}

/// Throws Refusal if all that is in its way is its own allocation, or its own job's launch cores.
void Diagnosis::check_beside_its_own(PendingRequest& pending) {
    std::vector<Hold> holds = rules_.lasting_holds(pending);
    if (holds.empty())
        return;
    if (!empty_ || &empty_->cluster() != &ledger_.cluster())
        empty_.emplace(ledger_.shared_cluster());
    holds = empty_->take_free_part(holds);
    const Outcome outcome = placer_.judge(pending, &*empty_, {}, OnRefusal::explain);
    empty_->give_back(holds);
    if (outcome.verdict == Verdict::busy)
        throw Refusal(PMIX_ERR_OUT_OF_RESOURCE,
                      fmt::format("it can never fit beside {}: {}",
                                  pending.extends() ? "what the allocation already has"
                                                    : "the cores that its own job runs on",
                                  outcome.reason));
}

/// A holder that waits to extend is taken not to release until it has. Returns an allocation that
/// can then never end before this one does. Throws Refusal if no limit on time will end that.
std::optional<Number> Diagnosis::deadlocked_with(PendingRequest& extension) {
    std::vector<PendingRequest> stuck;
    for (const Ticket ticket : waiters_.changes())
        if (const PendingRequest& other = waiters_.at(ticket);
            other.extends() && other.jobspec() && other.number != extension.number)
            stuck.push_back(other);
    const auto fits_beside_stuck = [&](PendingRequest& pending) {
        std::set<Number> others{extension.number};
        for (const PendingRequest& other : stuck)
            others.insert(other.number);
        others.erase(pending.number);
        const std::vector<Number> lasting(others.begin(), others.end());
        return placer_.place(pending, planner_.eventually_for(pending, lasting), {}, Ranges::least)
            .has_value();
    };
    for (;;) {
        if (stuck.empty() || fits_beside_stuck(extension))
            return std::nullopt;
        const auto able = std::ranges::find_if(stuck, fits_beside_stuck);
        if (able == stuck.end())
            break;
        stuck.erase(able);
    }
    // Drained nodes and launch cores may be all that holds them up.
    const auto fits_alone = [&](PendingRequest& pending) {
        return placer_.place(pending, planner_.eventually_for(pending), {}, Ranges::least)
            .has_value();
    };
    const auto other = std::ranges::find_if(stuck, fits_alone);
    if (other == stuck.end() || !fits_alone(extension))
        return std::nullopt;

    const auto has_limit = [&](const PendingRequest& pending) {
        return pending.request.timeout > 0 || ledger_.at(pending.number).terms.end != never;
    };
    if (!has_limit(extension) && std::ranges::none_of(stuck, has_limit))
        throw Refusal(PMIX_ERR_RESOURCE_BUSY,
                      describe({.cause = WaitCause::deadlock, .other = other->number}, now_) +
                          "; neither has a time limit, so they would wait for ever");
    return other->number;
}

} // namespace allot::plugin
