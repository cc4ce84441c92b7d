#include "plugin/schedule/grants.hpp"

#include "attrs/answer.hpp"
#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/compile.h>

#include <algorithm>

namespace allot::plugin {
namespace {

std::string brief_list(std::span<const std::string> nodes) {
    constexpr std::size_t most = 200;
    std::string list = fold_hostlist(nodes);
    return list.size() <= most ? std::move(list) : std::string(first_bytes(list, most)) + "...";
}

bool overlap(const IdSet& few, const IdSet& many) {
    for (const IdSet::Range& range : few.ranges())
        for (std::int64_t id = range.first; id <= range.last; ++id)
            if (many.contains(id))
                return true;
    return false;
}

/// A slot for each of the free cores.
Placement launch_slots(const Occupancy& occupancy, LocationId host, const IdSet& cpuset) {
    const Cluster& cluster = occupancy.cluster();
    const std::vector<Part>& parts = cluster.layout_of(host).parts;
    Placement placement{.labels = {std::string(launch_label)}};
    for (PartId id = 1; id < parts.size(); ++id) {
        if (parts[id].type != cluster.known().core || !overlap(parts[id].cpuset, cpuset) ||
            !occupancy.is_unused({host, id}))
            continue;
        const auto slot = static_cast<MatchId>(placement.matches.size());
        placement.matches.push_back({top_level, 0, Use::slot, 0, host, 0, parts[0].end});
        placement.matches.push_back({slot, 0, Use::whole, 0, host, id, parts[id].end});
    }
    return placement;
}

} // namespace

void Grants::grant(PendingRequest& pending, Placement placement) {
    if (pending.dry_run)
        return reporter_.listener().answer(
            {ledger_.cluster(), pending, PMIX_SUCCESS, {}, nullptr, &placement});
    forget_saved(pending);
    std::string where;
    if (pending.directive() == Directive::create) {
        where = " on " + brief_list(open(pending, placement).holding.node_names(ledger_.cluster()));
    } else if (pending.extends()) {
        enlarge(pending, placement);
    } else {
        const Allocation& lender = ledger_.at(pending.number);
        ledger_.replace(pending.number,
                        lender.holding.reacquired(ledger_.cluster(), pending.request.part,
                                                  pending.counts_threads(lender.terms)));
    }
    report(pending, where);
}

void Grants::report(const PendingRequest& pending, const std::string& where) {
    const Allocation& allocation = ledger_.at(pending.number);
    const Terms& terms = allocation.terms;
    std::vector<Slot> slots;
    StepNumber step = 0;
    if (pending.directive() == Directive::create && !pending.request.command.empty())
        slots = steps_.idle_slots(ledger_.cluster(), allocation, "");
    if (!slots.empty())
        step = steps_
                   .start(ledger_.cluster(),
                          {0,
                           terms.number,
                           pending.who,
                           pending.request.command,
                           now_,
                           terms.ephemeral,
                           {},
                           JobStep::Turn{pending.since, pending.place.key, pending.place.arrival}},
                          slots)
                   .number;
    reporter_.accept(
        pending, &allocation,
        fmt::format(FMT_COMPILE("granted: allocation {} has {}{}{}"), pending.number,
                    allocation.holding.size().text(), where,
                    terms.end == never ? "" : " for " + format_duration(terms.end - now_)),
        step, slots);
}

const Allocation& Grants::open(PendingRequest& pending, const Placement& placement) {
    const Cluster& cluster = ledger_.cluster();
    const AllocRequest& request = pending.request;
    if (pending.number == 0)
        pending.number = ledger_.take_number();
    Terms terms{.number = pending.number,
                .secret = pending.secret.empty() ? secrets_.next() : pending.secret,
                .name = request.request_id,
                .queue = pending.queue ? pending.queue->name : "",
                .owner = request.target.empty()
                             ? pending.who
                             : Requester{request.target, PMIX_RANK_WILDCARD, pending.who.uid},
                .hwthreads = request.hwthreads.value_or(false),
                .ephemeral = request.ephemeral,
                .outlasts_steps = request.outlasts_steps,
                .shared = request.share,
                .launch = request.ephemeral && request.request_id == launch_name,
                .priority = pending.priority,
                .preemptible = request.preemptible,
                .elastic = request.elastic ? to_json(*request.jobspec) : "",
                .start = now_,
                .warning = request.warning.value_or(0)};
    terms.warned = terms.warning == 0;
    Holding holding(cluster, placement, request.named_nodes);
    terms.first_cores = holding.size().cores;
    set_end(terms, holding, rules_.end_of(pending, now_));
    return ledger_.add({std::move(terms), std::move(holding)});
}

void Grants::enlarge(const PendingRequest& pending, const Placement& placement) {
    const Cluster& cluster = ledger_.cluster();
    const AllocRequest& request = pending.request;
    const Allocation& allocation = ledger_.at(pending.number);
    Terms terms = allocation.terms;
    terms.hwthreads = terms.hwthreads || request.hwthreads.value_or(false);
    terms.ephemeral = terms.ephemeral || request.ephemeral;
    if (request.jobspec)
        ledger_.replace(terms.number,
                        allocation.holding.extended(cluster, placement, request.named_nodes));
    set_end(terms, allocation.holding, rules_.end_of(pending, now_));
    terms.warning = request.warning.value_or(terms.warning);
    if (request.warning || terms.end - terms.warning > now_)
        terms.warned = terms.warning == 0;
    ledger_.amend(std::move(terms));
}

/// A borrower's grace period stops where the loan is due.
void Grants::set_end(Terms& terms, const Holding& holding, Time end) const {
    terms.end = end;
    terms.free_at = end + settings_.grace;
    if (end == never || !ledger_.calendar().may_have_loans())
        return;
    for (const BookingIndex::Record* record :
         ledger_.calendar().in_the_way(holding.holds(), {present, -never, terms.free_at}, {}))
        if (const Booking& loan = record->booking;
            loan.kind == BookingKind::loan && loan.whose != terms.number && loan.from >= end)
            terms.free_at = std::min(terms.free_at, loan.from);
}

std::vector<Hold> Grants::add_launch_cores(const Requester& job, LocationId host,
                                           const IdSet& cpuset) {
    const Cluster& cluster = ledger_.cluster();
    const Placement placement = launch_slots(ledger_.occupancy(), host, cpuset);
    if (placement.matches.empty())
        return {};
    PendingRequest pending{.who = job};
    pending.request.request_id = launch_name;
    pending.request.ephemeral = true;
    if (const auto launched = ledger_.launched(job.nspace); launched.empty()) {
        open(pending, placement);
    } else {
        pending.number = launched.front()->terms.number;
        pending.request.directive = Directive::extend;
        pending.request.jobspec.emplace();
        enlarge(pending, placement);
    }
    return holds_of(cluster, placement);
}

void Grants::refuse(PendingRequest& pending, const Refusal& refusal) {
    // A server that stops leaves such a request to the next one.
    if (refusal.status() == PMIX_ERR_UNREACH && pending.is_saved()) {
        if (!pending.is_answered)
            reporter_.answer({ledger_.cluster(), pending, refusal.status()});
        return;
    }
    forget_saved(pending);
    reporter_.refuse(pending, refusal);
}

void Grants::begins_to_wait(PendingRequest& pending) {
    if (pending.number == 0)
        pending.number = ledger_.take_number();
    if (pending.is_to_be_saved()) {
        pending.secret = secrets_.next();
        SavedRequest saved{pending.number, pending.secret, pending.who, pending.since,
                           pending.request};
        saved.request.operator_key.clear();
        ledger_.save_request(pending.number, std::move(saved));
    }
    reporter_.note_waiting(pending, describe(pending.reason, now_));
}

void Grants::forget_saved(const PendingRequest& pending) {
    if (pending.is_saved())
        ledger_.save_request(pending.number, std::nullopt);
}

void Grants::update_watcher(const PendingRequest& pending, const std::string& reason, Time start) {
    reporter_.listener().notify({ALLOT_EVENT_WAITING, pending.who, pending.number,
                                 pending.request.request_id, std::max(start - now_, 0.0), reason});
}

} // namespace allot::plugin
