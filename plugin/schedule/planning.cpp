#include "plugin/schedule/placer.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

/// Estimates are made for this many waiters, with as much work as this many searches in line.
constexpr std::size_t forecast_waiters = 32;
constexpr std::uint64_t forecast_searches = 2;

Number own_allocation(const PendingRequest& pending) {
    return pending.directive() == Directive::create ? 0 : pending.number;
}

} // namespace

Time Placer::end_of(const PendingRequest& pending, Time now) const {
    if (pending.directive() != Directive::create)
        return ledger_.at(pending.number).terms.end + pending.duration;
    return pending.duration > 0 ? now + pending.duration : never;
}

Time Placer::free_at(Number number, const Holding& holding, Time end) const {
    Time free_at = end + settings_.grace;
    if (end != never)
        for (const Guard& loan : loans_due_before(free_at, number))
            if (loan.needed_at >= end && compete(holding.holds(), loan.holds))
                free_at = std::min(free_at, loan.needed_at);
    return free_at;
}

Guards Placer::loans_due_before(Time end, Number except) const {
    Guards guards;
    for (const Number lender : ledger_.lenders())
        for (const Loan& loan : ledger_.at(lender).holding.loans())
            if (lender != except && loan.due < end)
                guards.push_back({loan.holds, lender, loan.due, true});
    return guards;
}

Guards Placer::guards_for(const PendingRequest& pending, Time now) {
    const Time end = end_of(pending, now);
    const auto is_recall = [&](Ticket ticket) {
        return waiters_.at(ticket).directive() == Directive::reacquire;
    };
    Guards guards;
    for (const Number lender : ledger_.lenders()) {
        const bool off_offer = lender == own_allocation(pending) ||
                               std::ranges::any_of(waiters_.numbered(lender), is_recall);
        for (const Loan& loan : ledger_.at(lender).holding.loans())
            if (off_offer || loan.due < end)
                guards.push_back({loan.holds, lender, off_offer ? now : loan.due, true});
    }
    if (const Plan* plan = plan_ahead_of(pending, now); plan && delays(pending, *plan, now))
        guards.push_back({plan->holds, plan->number, plan->horizon.at - settings_.grace});
    return guards;
}

bool Placer::delays(const PendingRequest& pending, const Plan& plan, Time now) const {
    if (plan.horizon.at != never && end_of(pending, now) + settings_.grace <= plan.horizon.at)
        return false;
    if (pending.directive() != Directive::extend || pending.duration > 0)
        return true;
    // What a holder adds comes back with the rest, which the oldest waiter needs anyway. Making it
    // wait could leave each of the two waiting for the other.
    const Allocation& extended = ledger_.at(pending.number);
    return Ending::of(extended.terms) > plan.horizon ||
           !compete(extended.holding.holds(), plan.holds);
}

const Placer::Plan* Placer::plan_ahead_of(const PendingRequest& pending, Time now) {
    for (const Ticket ticket : waiters_.fronts()) {
        if (ticket >= pending.ticket)
            break;
        PendingRequest& older = waiters_.at(ticket);
        const bool is_planned = plan_ && plan_->ticket == ticket;
        if (!has_its_turn(older)) {
            if (is_planned)
                plan_.reset();
            continue;
        }
        if (is_planned)
            return &*plan_;

        Future future(ledger_, ledger_.occupancy(), own_allocation(older));
        if (std::optional<Placement> placement = advance(future, ledger_.occupancy(), older)) {
            std::vector<Hold> holds = sorted_holds(ledger_.cluster(), *placement);
            older.known = std::move(placement);
            return &plan_.emplace(
                Plan{ticket, older.number, std::move(holds), future.horizon(), now});
        }
        older.is_stuck = !older.is_hard || older.known;
    }
    return nullptr;
}

/// A waiter that drained nodes or its own user's cap hold up must not hold up the rest.
bool Placer::has_its_turn(const PendingRequest& pending) const {
    return pending.jobspec() && !pending.request.immediate && !pending.is_stuck &&
           !(pending.need && !rules_.over_cap(pending, *pending.need).empty());
}

std::optional<Placement> Placer::advance(Future& future, Occupancy& occupancy,
                                         PendingRequest& pending) {
    return future.advance_until([&]() -> std::optional<Placement> {
        Guards loans = loans_due_before(never, 0);
        std::erase_if(loans, [&](const Guard& loan) {
            return future.has_ended(ledger_.at(loan.keeper).terms);
        });
        const Fence fence(occupancy, loans);
        Outcome outcome = match(pending, occupancy);
        if (outcome.verdict != Verdict::granted)
            return std::nullopt;
        return std::move(outcome.placement);
    });
}

std::map<Ticket, Time> Placer::forecast(Ticket last, Time now) {
    std::map<Ticket, Time> starts;
    if (waiters_.all().empty() || ledger_.alarms().empty())
        return starts;
    Occupancy occupancy = ledger_.occupancy();
    Future future(ledger_, occupancy, 0);
    const std::uint64_t most_work = work_ + forecast_searches * settings_.inline_work;
    std::size_t looked_at = 0;
    for (const Ticket ticket : waiters_.all()) {
        if (ticket > last || ++looked_at > forecast_waiters || work_ > most_work)
            break;
        // A copy, so that a question leaves no mark on how the waiter is treated.
        PendingRequest pending = waiters_.at(ticket);
        const auto placement =
            has_its_turn(pending) ? advance(future, occupancy, pending) : std::nullopt;
        const Time start = std::max(now, future.horizon().at);
        if (start == never)
            break;
        if (!placement || end_of(pending, start) <= start)
            continue;
        starts[ticket] = start;
        future.book(holds_of(ledger_.cluster(), *placement),
                    end_of(pending, start) + settings_.grace);
    }
    return starts;
}

/// What was granted after the plan was made had no part in it.
void Placer::note_change(const Terms& terms) {
    if (plan_ && terms.start <= plan_->made_at)
        plan_.reset();
    for (const Ticket ticket : waiters_.numbered(terms.number)) {
        waiters_.at(ticket).is_stuck = false;
        waiters_.at(ticket).known.reset();
    }
}

void Placer::reconsider() {
    plan_.reset();
    for (const Ticket ticket : waiters_.fronts())
        waiters_.at(ticket).is_stuck = false;
}

} // namespace allot::plugin
