#include "matcher/search/rewrite/fed_slot.hpp"

#include "matcher/search/validity.hpp"
#include "matcher/state/amounts.hpp"

#include <algorithm>

namespace allot::matching {

FeedIndex::FeedIndex(const Cluster& cluster) : cluster_(cluster), feeds_(feeds_by_type(cluster)) {
    std::ranges::sort(feeds_, {}, &FeedsOfType::type);
    for (const FeedsOfType& feeds : feeds_)
        types_ |= set_of(feeds.type);
}

std::span<const FedHosts> FeedIndex::hosts_by_pools(TypeSet types) {
    const auto [known, is_new] = by_types_.try_emplace(types);
    if (is_new) {
        std::map<std::vector<PartId>, IdSet> ranks;
        for (const LocationId host : cluster_.hosts())
            if (std::vector<PartId> pools = pools_of(host, types);
                std::ranges::count(pools, 0) == 0)
                ranks[std::move(pools)].add(cluster_.location(host).rank);
        for (auto& [pools, hosts] : ranks)
            known->second.push_back({pools, std::move(hosts)});
    }
    return known->second;
}

std::vector<PartId> FeedIndex::pools_of(LocationId host, TypeSet types) const {
    std::vector<PartId> pools;
    for (const FeedsOfType& feeds : feeds_)
        if (includes(types, set_of(feeds.type)))
            pools.push_back(feeds.pool_of[host]);
    return pools;
}

FedSlot::FedSlot(const ClusterIndex& cluster_index, TypeSet fed_types, const Request& slot)
    : cluster_index_(&cluster_index), request_(&slot), fed_types_(fed_types) {
    std::map<TypeId, Amount> amounts;
    for (const Request& inner : slot.with)
        survey(inner, 1, amounts);
    if (amounts.empty() || (!has_hosts_ && !has_groups_))
        return;
    if (!slot.is_slot() || has_groups_)
        reject(slot, "a pool that feeds nodes is asked for in a top-level slot, beside the nodes "
                     "or their parts, and with no group");
    for (const auto& [type, amount] : amounts) {
        draws_.push_back({type, amount});
        types_ |= set_of(type);
    }
}

TypeId FedSlot::type_of(const Request& request) const {
    return cluster_index_->cluster().find_type(request.type).value_or(no_type);
}

/// Storage, and the nodes that only serve it, may be fed by anything.
bool FedSlot::needs_feeding(const Request& request) const {
    const TypeId type = type_of(request);
    return type != no_type && cluster_index_->only_on_hosts(set_of(type)) &&
           !cluster_index_->cluster().types()[type].is_pool() && request.type != "storage_node";
}

void FedSlot::survey(const Request& request, Amount times, std::map<TypeId, Amount>& amounts) {
    const TypeId type = type_of(request);
    times = capped_product(times, request.count.min);
    if ((set_of(type) & fed_types_) != 0)
        amounts[type] = capped_sum(
            amounts[type],
            capped_product(times, unit_of(request, cluster_index_->cluster().types()[type])));
    has_hosts_ |= needs_feeding(request);
    has_groups_ |= (set_of(type) & cluster_index_->location_types()) != 0 &&
                   !cluster_index_->only_on_hosts(set_of(type));
    for (const Request& inner : request.with)
        survey(inner, times, amounts);
}

std::optional<Request> FedSlot::on(const FedHosts& hosts, Amount copies) const {
    Request slot = *request_;
    slot.count = Count::exactly(copies);
    if (!std::ranges::all_of(slot.with, [&](Request& inner) { return confine(inner, hosts); }))
        return std::nullopt;
    return slot;
}

bool FedSlot::confine(Request& request, const FedHosts& hosts) const {
    if (const auto draw = std::ranges::find(draws_, type_of(request), &Draw::type);
        draw != draws_.end()) {
        const std::int64_t id =
            cluster_index_->cluster().part({0, hosts.pools[draw - draws_.begin()]}).id;
        const bool is_allowed = request.ids.empty() || request.ids.contains(id);
        request.ids = {};
        request.ids.add(id);
        return is_allowed;
    }
    // One test of a slot's host is quicker than a test of each core.
    TypeSet names = 0;
    for (const Request& inner : request.with)
        names |= inner.is_slot() ? ~TypeSet{0} : set_of(type_of(inner));
    const bool is_slot_in_node =
        request.is_slot() && cluster_index_->some_host_holds(names) &&
        std::ranges::any_of(request.with, [&](const Request& one) { return needs_feeding(one); });
    if (!is_slot_in_node && !needs_feeding(request))
        return std::ranges::all_of(request.with, [&](Request& one) { return confine(one, hosts); });
    request.constraints = {.op = Constraint::Op::all,
                           .operands = {std::move(request.constraints),
                                        {.op = Constraint::Op::ranks, .ranks = hosts.ranks}}};
    return true;
}

} // namespace allot::matching
