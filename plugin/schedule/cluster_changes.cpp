#include "plugin/schedule/cluster_changes.hpp"

#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::plugin {

std::vector<std::string> ClusterChanges::nodes_named(const PendingRequest& pending,
                                                     bool or_drained) const {
    std::vector<std::string> nodes = pending.request.part.nodes;
    for (std::string& node : nodes) {
        if (const std::optional<LocationId> host = ledger_.cluster().resolve_host(node))
            node = ledger_.cluster().location(*host).name;
        else if (!or_drained || !ledger_.drains().contains(node))
            throw Refusal(PMIX_ERR_NOT_FOUND, "there is no node " + quote(node));
    }
    return nodes;
}

void ClusterChanges::drain(PendingRequest& pending) {
    access_.check_operator(pending);
    const bool drains = pending.directive() == Directive::drain;
    const std::vector<std::string> nodes = nodes_named(pending, true);
    std::vector<Hold> closed;
    for (const std::string& node : nodes)
        if (const std::optional<LocationId> host = ledger_.cluster().find_host(node))
            closed.push_back(hold_on_all_of(ledger_.cluster(), *host));
    for (const std::string& node : nodes)
        ledger_.set_drained(node, drains ? std::optional(pending.request.reason) : std::nullopt);
    if (drains)
        retries_.note_unavailable(std::move(closed));
    retries_.reconsider();
    const std::string list = fold_hostlist(nodes);
    reporter_.accept(
        pending, nullptr,
        drains ? fmt::format("granted: drained {}, reason {}", list, quote(pending.request.reason))
               : "granted: undrained " + list);
}

void ClusterChanges::set_properties(PendingRequest& pending) {
    access_.check_operator(pending);
    const std::vector<std::string> nodes = nodes_named(pending, false);
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_.edit_properties(nodes, pending.request.properties);
    queue_.readmit(std::move(waiting));
    reporter_.accept(pending, nullptr,
                     fmt::format("granted: set {} on {}", joined(pending.request.properties, " "),
                                 fold_hostlist(nodes)));
}

void ClusterChanges::join(std::shared_ptr<const Cluster> grown, const Departures& departures) {
    retries_.set_cluster(std::move(grown));
    set_departures(departures);
}

void ClusterChanges::set_departures(const Departures& departures) {
    std::vector<Hold> leaving;
    for (const auto& [host, departure] : departures) {
        ledger_.set_departure(host, departure);
        if (departure)
            leaving.push_back(hold_on_all_of(ledger_.cluster(), host));
    }
    retries_.note_unavailable(std::move(leaving));
    queue_.settle();
}

void ClusterChanges::set_expiration(Time expiration) {
    std::vector<PendingRequest> waiting = queue_.take_all();
    ledger_.set_expiration(expiration);
    std::vector<PendingRequest> kept;
    for (PendingRequest& pending : waiting)
        grants_.or_refuse(pending, [&] {
            rules_.apply(pending);
            kept.push_back(std::move(pending));
        });
    queue_.readmit(std::move(kept));
    for (const PendingRequest& pending : waiting)
        if (pending.directive() == Directive::create && waiters_.numbered(pending.number).empty())
            queue_.note_end(pending.number, false);
    queue_.settle();
}

void ClusterChanges::leave(std::shared_ptr<const Cluster> shrunk, std::span<const LocationId> hosts,
                           const std::string& reason) {
    const Cluster& cluster = ledger_.cluster();
    std::vector<Hold> gone;
    std::map<Number, std::vector<std::string>> lost;
    for (const LocationId host : hosts) {
        gone.push_back(hold_on_all_of(ledger_.cluster(), host));
        ledger_.set_departure(host, std::nullopt);
        std::set<Number> holders;
        for (const BookingIndex::Entry& entry : ledger_.calendar().index().on(host))
            if (entry.record->booking.is_held())
                holders.insert(entry.record->booking.whose);
        for (const Number number : holders)
            lost[number].push_back(cluster.location(host).name);
    }
    retries_.note_unavailable(std::move(gone));
    for (const auto& [number, nodes] : lost)
        endings_.take_nodes(number, nodes, reason, true);
    retries_.set_cluster(std::move(shrunk));
    queue_.settle();
}

} // namespace allot::plugin
