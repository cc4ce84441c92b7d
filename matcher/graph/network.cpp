#include "matcher/graph/network.hpp"

#include "matcher/graph/link_graph.hpp"
#include "matcher/graph/switch_links.hpp"

#include <boost/range/iterator_range_core.hpp>

namespace allot {
namespace {

/// The links of one host or switch: the bandwidth to each switch.
using Uplinks = std::map<std::size_t, Amount>;

/// Numbers the switches, and merges the links that the tree implies with those that are listed.
class Wiring {
public:
    explicit Wiring(const Cluster& cluster) : around_(cluster.locations().size(), none) {
        for (const auto& [id, above] : implied_links(cluster)) {
            const std::size_t outer = above == no_location ? none : around_[above];
            around_[id] = cluster.is_host(id) ? outer : of_switch_.size();
            if (cluster.is_host(id))
                continue;
            by_name_.emplace(cluster.location(id).name, around_[id]);
            of_switch_.push_back(outer == none ? Uplinks{} : Uplinks{{outer, 0}});
        }
        for (const NetworkLink& link : cluster.links().network) {
            const std::size_t to = switch_named(link.to);
            if (!link.is_from_host) {
                const std::size_t from = switch_named(link.from);
                widen(of_switch_[from][to], link.bandwidth);
            } else if (const std::optional<LocationId> host = cluster.find_host(link.from)) {
                widen(listed_[*host][to], link.bandwidth);
            }
        }
    }

    const std::vector<Uplinks>& of_switches() const { return of_switch_; }
    Uplinks of_host(LocationId host) const {
        const auto listed = listed_.find(host);
        Uplinks links = listed == listed_.end() ? Uplinks{} : listed->second;
        if (around_[host] != none)
            links.emplace(around_[host], 0);
        return links;
    }

private:
    static constexpr std::size_t none = -1;

    static void widen(Amount& known, Amount bandwidth) { known = std::max(known, bandwidth); }

    std::size_t switch_named(std::string_view name) {
        const auto [known, is_new] = by_name_.try_emplace(name, of_switch_.size());
        if (is_new)
            of_switch_.emplace_back();
        return known->second;
    }

    std::vector<std::size_t> around_; ///< by location: the switch that it is, or a host lies in
    std::unordered_map<std::string_view, std::size_t> by_name_;
    std::vector<Uplinks> of_switch_;
    std::unordered_map<LocationId, Uplinks> listed_;
};

} // namespace

/// The switches come first among the vertices, and then the leaf groups.
struct Network::Graph {
    explicit Graph(std::size_t count) : links(count), switches(count) {}

    LinkGraph links;
    std::size_t switches;

    auto neighbours(std::size_t vertex) const {
        return boost::make_iterator_range(adjacent_vertices(vertex, links));
    }
    void connect(std::size_t vertex, const Uplinks& uplinks) {
        for (const auto& [to, bandwidth] : uplinks)
            add_edge(vertex, to, bandwidth, links);
    }
    /// The route between two hosts of one leaf group.
    Route across(std::size_t group) const {
        Route route{1, 0};
        for (const auto edge : boost::make_iterator_range(out_edges(switches + group, links)))
            route.bandwidth = std::max(route.bandwidth, links[edge]);
        return route;
    }
};

Network::Network(const Cluster& cluster) : group_of_(cluster.locations().size(), unlinked) {
    const Wiring wiring(cluster);
    const std::size_t switches = wiring.of_switches().size();
    graph_ = std::make_unique<Graph>(switches);
    for (std::size_t vertex = 0; vertex < switches; ++vertex)
        graph_->connect(vertex, wiring.of_switches()[vertex]);

    std::map<Uplinks, GroupId> groups;
    for (const LocationId host : cluster.hosts()) {
        Uplinks uplinks = wiring.of_host(host);
        if (uplinks.empty())
            continue;
        const auto [group, is_new] = groups.try_emplace(std::move(uplinks), groups.size());
        if (is_new) {
            graph_->connect(add_vertex(graph_->links), group->first);
            hosts_.emplace_back();
        }
        hosts_[group_of_[host] = group->second].push_back(host);
    }
}

Network::~Network() = default;

std::size_t Network::switches() const {
    return graph_->switches;
}

std::optional<Route> Network::worst_route(std::span<const LocationId> hosts) const {
    if (hosts.size() < 2)
        return Route{};
    std::map<GroupId, int> counts;
    for (const LocationId host : hosts)
        ++counts[group_of_[host]];
    if (counts.contains(unlinked))
        return std::nullopt;

    std::vector<bool> forward(switches(), true);
    forward.resize(switches() + groups());
    Route worst;
    for (auto from = counts.begin(); from != counts.end(); ++from) {
        if (from->second > 1)
            worst = worst_of(worst, graph_->across(from->first));
        const auto routes = routes_from(graph_->links, switches() + from->first, forward);
        for (auto to = std::next(from); to != counts.end(); ++to) {
            const std::optional<Route>& route = routes[switches() + to->first];
            if (!route)
                return std::nullopt;
            worst = worst_of(worst, *route);
        }
    }
    return worst;
}

// One breadth-first search from all leaf groups at once, with a bit for each.
void Network::widen(const std::function<bool(Amount, const Reach&)>& visit) const {
    Reach of_switch(switches(), Reach::value_type(groups()));
    for (GroupId group = 0; group < groups(); ++group)
        for (const std::size_t linked : graph_->neighbours(switches() + group))
            of_switch[linked].set(group);

    Reach of_group(groups(), Reach::value_type(groups()));
    for (Amount hops = 1;; ++hops) {
        for (GroupId group = 0; group < groups(); ++group)
            for (const std::size_t linked : graph_->neighbours(switches() + group))
                of_group[group] |= of_switch[linked];
        if (!visit(hops, of_group))
            return;
        const Reach before = of_switch;
        for (std::size_t vertex = 0; vertex < switches(); ++vertex)
            for (const std::size_t linked : graph_->neighbours(vertex))
                if (linked < switches())
                    of_switch[vertex] |= before[linked];
        if (of_switch == before)
            return;
    }
}

} // namespace allot
