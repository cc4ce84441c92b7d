#include "plugin/schedule/scheduler.hpp"

#include "attrs/answer.hpp"
#include "matcher/text/duration.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/compile.h>

namespace allot::plugin {
namespace {

std::string brief_list(std::span<const std::string> nodes) {
    constexpr std::size_t most = 200;
    std::string list = fold_hostlist(nodes);
    return list.size() <= most ? std::move(list) : std::string(first_bytes(list, most)) + "...";
}

} // namespace

void Scheduler::grant(PendingRequest& pending, Placement placement) {
    if (pending.dry_run)
        return listener_.answer(
            {ledger_->cluster(), pending, PMIX_SUCCESS, {}, nullptr, &placement});
    std::string where;
    if (pending.directive() == Directive::create) {
        const Allocation& opened = open_allocation(pending, std::move(placement));
        where = " on " + brief_list(opened.terms.node_order);
    } else if (pending.directive() == Directive::extend) {
        enlarge(pending, placement);
    } else {
        const Allocation& lender = ledger_->at(pending.number);
        ledger_->replace(pending.number, lender.holding.reacquired(ledger_->cluster(),
                                                                   cut_of(pending, lender.terms)));
        placer_->note_change(lender.terms);
    }
    const Allocation& allocation = ledger_->at(pending.number);
    const Terms& terms = allocation.terms;
    if (terms.ephemeral)
        present_.insert(terms.owner.nspace);
    // The oldest waiter may have just lost its turn to its own user's cap.
    may_fit_more_ = may_fit_more_ || settings_.caps_users();
    accept(pending, &allocation,
           fmt::format(FMT_COMPILE("granted: allocation {} has {}{}{}"), pending.number,
                       allocation.holding.size().text(), where,
                       terms.end == never ? "" : " for " + format_duration(terms.end - now_)));
}

const Allocation& Scheduler::open_allocation(PendingRequest& pending, Placement placement) {
    const Cluster& cluster = ledger_->cluster();
    const AllocRequest& request = pending.request;
    if (pending.number == 0)
        pending.number = ledger_->take_number();
    Terms terms{.number = pending.number,
                .secret = secrets_.next(),
                .name = request.request_id,
                .queue = pending.queue ? pending.queue->name : "",
                .owner = pending.who,
                .node_order = nodes_in_order(cluster, placement, request.named_nodes),
                .hwthreads = request.hwthreads.value_or(false),
                .ephemeral = request.ephemeral,
                .start = now_,
                .end = placer_->end_of(pending, now_),
                .warning = request.warning.value_or(0)};
    terms.warned = terms.warning == 0;
    Holding holding(cluster, OwnedResources(std::move(placement)));
    terms.free_at = placer_->free_at(terms.number, holding, terms.end);
    return ledger_->add({std::move(terms), std::move(holding)});
}

void Scheduler::enlarge(const PendingRequest& pending, const Placement& placement) {
    const Cluster& cluster = ledger_->cluster();
    const AllocRequest& request = pending.request;
    const Allocation& allocation = ledger_->at(pending.number);
    Terms terms = allocation.terms;
    terms.end = placer_->end_of(pending, now_);
    terms.warning = request.warning.value_or(terms.warning);
    if (request.warning || terms.end - terms.warning > now_)
        terms.warned = terms.warning == 0;
    terms.hwthreads = terms.hwthreads || request.hwthreads.value_or(false);
    terms.ephemeral = terms.ephemeral || request.ephemeral;
    if (request.jobspec) {
        terms.node_order =
            nodes_in_order(cluster, allocation.holding.owned().placement, terms.node_order);
        const std::set<std::string> old(terms.node_order.begin(), terms.node_order.end());
        for (std::string& node : nodes_in_order(cluster, placement, request.named_nodes))
            if (!old.contains(node))
                terms.node_order.push_back(std::move(node));
        ledger_->replace(terms.number, allocation.holding.extended(cluster, placement));
    }
    terms.free_at = placer_->free_at(terms.number, allocation.holding, terms.end);
    placer_->note_change(terms);
    ledger_->amend(std::move(terms));
}

} // namespace allot::plugin
