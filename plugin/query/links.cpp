#include "plugin/query/links.hpp"

#include "matcher/graph/gpu_links.hpp"
#include "matcher/graph/network.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"

namespace allot::plugin {
namespace {

OrderedJson with_route(OrderedJson json, const std::optional<Route>& route) {
    const bool is_known = route && route->bandwidth > 0 && route->bandwidth != Route::unlimited;
    json["linked"] = route.has_value();
    json["hops"] = route ? OrderedJson(route->hops) : OrderedJson();
    json["bandwidth_mbit_s"] = is_known ? OrderedJson(route->bandwidth) : OrderedJson();
    return json;
}

std::optional<Route> route_between_nodes(const Cluster& cluster, const Holding& holding) {
    std::vector<LocationId> hosts;
    for (const GrantedHost& granted : holding.hosts())
        hosts.push_back(granted.host);
    if (hosts.size() < 2)
        return Route{};
    return cluster.has_switches() ? Network(cluster).worst_route(hosts) : std::nullopt;
}

} // namespace

std::string links_json(const Cluster& cluster, const Holding& holding) {
    OrderedJson json = with_route({{"nodes", fold_hostlist(holding.node_names(cluster))}},
                                  route_between_nodes(cluster, holding));
    OrderedJson& slots = json["slots"] = OrderedJson::array();
    std::map<std::pair<LayoutId, IdSet>, std::optional<Route>> routes;
    for (const Slot& slot : slots_of(cluster, holding.placement())) {
        const IdSet& gpus = slot.resources.gpus;
        const auto [known, is_new] =
            routes.try_emplace({cluster.kind_of(slot.location).layout, gpus}, Route{});
        if (is_new && gpus.size() > 1)
            known->second = worst_route(cluster, slot.location, gpus);
        slots.push_back(with_route({{"label", slot.label},
                                    {"node", cluster.location(slot.location).name},
                                    {"gpus", gpus.text()}},
                                   known->second));
    }
    return json_text(json);
}

} // namespace allot::plugin
