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

void Scheduler::grant(Claim& claim, Placement placement) {
    if (claim.dry_run)
        return listener_.answer({ledger_->cluster(), claim, PMIX_SUCCESS, {}, nullptr, &placement});
    std::string where;
    if (claim.directive() == Directive::create) {
        const Allocation& opened = open_allocation(claim, std::move(placement));
        where = " on " + brief_list(opened.terms.node_order);
    } else if (claim.directive() == Directive::extend) {
        enlarge(claim, placement);
    } else {
        const Allocation& lender = ledger_->at(claim.number);
        ledger_->replace(claim.number, lender.holding.reacquired(ledger_->cluster(),
                                                                 cut_of(claim, lender.terms)));
        placer_->note_change(lender.terms);
    }
    const Allocation& allocation = ledger_->at(claim.number);
    const Terms& terms = allocation.terms;
    if (terms.ephemeral)
        present_.insert(terms.owner.nspace);
    // The oldest waiter may have just lost its turn to its own user's cap.
    may_fit_more_ = may_fit_more_ || settings_.caps_users();
    accept(claim, &allocation,
           fmt::format(FMT_COMPILE("granted: allocation {} has {}{}{}"), claim.number,
                       allocation.holding.size().text(), where,
                       terms.end == never ? "" : " for " + format_duration(terms.end - now_)));
}

const Allocation& Scheduler::open_allocation(Claim& claim, Placement placement) {
    const Cluster& cluster = ledger_->cluster();
    const AllocRequest& request = claim.request;
    if (claim.number == 0)
        claim.number = ledger_->take_number();
    Terms terms{.number = claim.number,
                .secret = secrets_.next(),
                .name = request.request_id,
                .queue = claim.queue ? claim.queue->name : "",
                .owner = claim.who,
                .node_order = nodes_in_order(cluster, placement, request.named_nodes),
                .hwthreads = request.hwthreads.value_or(false),
                .ephemeral = request.ephemeral,
                .start = now_,
                .end = placer_->end_of(claim, now_),
                .warning = request.warning.value_or(0)};
    terms.warned = terms.warning == 0;
    Holding holding(cluster, Estate(std::move(placement)));
    terms.free_at = placer_->free_at(terms.number, holding, terms.end);
    return ledger_->add({std::move(terms), std::move(holding)});
}

void Scheduler::enlarge(const Claim& claim, const Placement& placement) {
    const Cluster& cluster = ledger_->cluster();
    const AllocRequest& request = claim.request;
    const Allocation& allocation = ledger_->at(claim.number);
    Terms terms = allocation.terms;
    terms.end = placer_->end_of(claim, now_);
    terms.warning = request.warning.value_or(terms.warning);
    if (request.warning || terms.end - terms.warning > now_)
        terms.warned = terms.warning == 0;
    terms.hwthreads = terms.hwthreads || request.hwthreads.value_or(false);
    terms.ephemeral = terms.ephemeral || request.ephemeral;
    if (request.jobspec) {
        terms.node_order =
            nodes_in_order(cluster, allocation.holding.estate().placement, terms.node_order);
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
