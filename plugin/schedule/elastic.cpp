#include "plugin/schedule/elastic.hpp"

#include "include/allot.h"
#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "matcher/write/hosts.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {

Elastic::State& Elastic::state_of(Number number) {
    const auto [state, is_new] = states_.try_emplace(number);
    if (is_new)
        state->second.jobspec = parse_jobspec(ledger_.at(number).terms.elastic, "its jobspec");
    return state->second;
}

void Elastic::note_new_range(Number number) {
    const int ranges_set = state_of(number).ranges_set + 1;
    states_.erase(number);
    state_of(number).ranges_set = ranges_set;
}

std::int64_t Elastic::still_owed(Number number, const Shrink& shrink) const {
    return shrink.given_back_when_done - endings_.nodes_given_back(number);
}

std::vector<LocationId> Elastic::owed_by(Number number) const {
    std::vector<LocationId> hosts;
    const auto shrink = shrinks_.find(number);
    if (shrink == shrinks_.end())
        return hosts;
    const std::vector<Hold> holds = ledger_.at(number).holding.holds();
    for (const std::string& name : shrink->second.hosts)
        if (const std::optional<LocationId> host = ledger_.cluster().find_host(name);
            host && !holds_on(holds, *host).empty() &&
            std::ssize(hosts) < still_owed(number, shrink->second))
            hosts.push_back(*host);
    return hosts;
}

std::int64_t Elastic::surplus_of(Number number) {
    if (shrinks_.contains(number) || ledger_.at(number).awaits_steps)
        return 0;
    return std::max<std::int64_t>(
        nodes_of(number) - state_of(number).jobspec.resources.front().count.min, 0);
}

void Elastic::ask_back(Number number, const std::vector<LocationId>& hosts, Ticket for_waiter) {
    Shrink& shrink = shrinks_[number] = {now_ + settings_.grace,
                                         endings_.nodes_given_back(number) + std::ssize(hosts),
                                         {},
                                         for_waiter};
    for (const LocationId host : hosts)
        shrink.hosts.push_back(ledger_.cluster().location(host).name);
    Notice notice = notice_to_holder(ALLOT_EVENT_SHRINK, ledger_.at(number).terms, settings_.grace);
    notice.node_count = std::ssize(hosts);
    reporter_.listener().log(Severity::info,
                             fmt::format("allocation {} is asked to give back {} within {}", number,
                                         counted(notice.node_count, "node"),
                                         format_duration(settings_.grace)));
    reporter_.listener().notify(notice);
}

Time Elastic::next_deadline() const {
    Time first = never;
    for (const auto& [number, shrink] : shrinks_)
        first = std::min(first, shrink.deadline);
    return first;
}

void Elastic::meet_deadline() {
    tidy();
    const auto due = std::ranges::find_if(
        shrinks_, [&](const auto& entry) { return entry.second.deadline <= now_; });
    if (due == shrinks_.end())
        return;
    std::vector<std::string> nodes;
    for (const LocationId host : owed_by(due->first))
        nodes.push_back(ledger_.cluster().location(host).name);
    // It stays on the books until its ranks have stopped, so that nothing more is asked meanwhile.
    due->second.deadline = never;
    if (nodes.empty())
        shrinks_.erase(due);
    else
        endings_.take_nodes(due->first, nodes, "it did not shrink in time", false);
}

void Elastic::tidy() {
    std::erase_if(states_,
                  [&](const auto& entry) { return !ledger_.elastic().contains(entry.first); });
    std::erase_if(shrinks_, [&](const auto& entry) {
        const auto& [number, shrink] = entry;
        return !ledger_.elastic().contains(number) || still_owed(number, shrink) <= 0 ||
               !planning_.waiters.contains(shrink.for_waiter);
    });
}

std::optional<PendingRequest> Elastic::extension_of(Number number) {
    const Terms& terms = ledger_.at(number).terms;
    Jobspec more = state_of(number).jobspec;
    Count& count = more.resources.front().count;
    if (nodes_of(number) >= count.max || ledger_.at(number).awaits_steps)
        return std::nullopt;
    count = {1, count.max == Count::unbounded ? count.max : count.max - nodes_of(number)};
    return PendingRequest{.who = terms.owner,
                          .request = {.directive = Directive::extend, .jobspec = std::move(more)},
                          .dry_run = true,
                          .number = number,
                          .payer = terms.owner.uid,
                          .since = now_};
}

/// How many nodes an extension would get now.
std::int64_t Elastic::room_for(Number number) {
    std::optional<PendingRequest> trial = extension_of(number);
    if (!trial)
        return 0;
    try {
        planning_.arrivals.admit(*trial);
    } catch (const Refusal&) {
        return 0;
    }
    const std::optional<Placement> placement = planning_.planner.start_now(*trial);
    return placement ? std::ssize(hosts_of(ledger_.cluster(), *placement)) : 0;
}

void Elastic::offer_idle_nodes() {
    if (!shrinks_.empty())
        return;
    for (const Number number : ledger_.elastic()) {
        const std::int64_t nodes =
            planning_.waiters.numbered(number).empty() ? room_for(number) : 0;
        if (std::exchange(state_of(number).offered, nodes) >= nodes)
            continue;
        Notice notice = notice_to_holder(ALLOT_EVENT_OFFER, ledger_.at(number).terms);
        notice.node_count = nodes;
        reporter_.listener().notify(notice);
    }
}

} // namespace allot::plugin
