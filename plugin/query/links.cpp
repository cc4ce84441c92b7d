#include "plugin/query/links.hpp"

#include "matcher/graph/gpu_links.hpp"
#include "matcher/graph/network.hpp"
#include "matcher/text/hostlist.hpp"

#include <nlohmann/json.hpp>

namespace allot::plugin {
namespace {

using RouteJson = nlohmann::ordered_json;

RouteJson with_route(RouteJson json, const std::optional<Route>& route) {
    const bool is_known = route && route->bandwidth > 0 && route->bandwidth != Route::unlimited;
    json["linked"] = route.has_value();
    json["hops"] = route ? RouteJson(route->hops) : RouteJson();
    json["bandwidth_mbit_s"] = is_known ? RouteJson(route->bandwidth) : RouteJson();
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
    RouteJson json = with_route({{"nodes", fold_hostlist(holding.node_names(cluster))}},
                                route_between_nodes(cluster, holding));
    RouteJson& slots = json["slots"] = RouteJson::array();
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
    return json.dump(-1, ' ', false, RouteJson::error_handler_t::replace);
}

} // namespace allot::plugin
