#include "test/proof/links.hpp"

#include <algorithm>
#include <map>

namespace allot::proof {
namespace {

int bandwidth_from(const Spot& spot, const std::string& end) {
    int sum = 0;
    for (const Link& link : spot.links)
        sum += link.to == end ? link.bandwidth : 0;
    return sum;
}

int bandwidth_between(const Tree& tree, int a, int b) {
    if (a == b || tree.location_of(a) != tree.location_of(b))
        return 0;
    const int direct =
        bandwidth_from(tree[a], tree[b].name) + bandwidth_from(tree[b], tree[a].name);
    return direct > 0
               ? direct
               : std::min(bandwidth_from(tree[a], gpu_switch), bandwidth_from(tree[b], gpu_switch));
}

bool is_fed_by(const Tree& tree, int host, int pool) {
    const auto& fed = tree[pool].feeds;
    return fed && std::ranges::count(*fed, tree[host].name) > 0;
}

} // namespace

std::vector<std::vector<int>> hops_between_hosts(const Tree& tree) {
    std::vector<std::pair<std::string, std::string>> links;
    for (int vertex = 0; vertex < tree.size(); ++vertex) {
        const Spot& spot = tree[vertex];
        if (!spot.is_host() && spot.type != "switch" && vertex != 0)
            continue;
        for (const Link& link : spot.links)
            links.emplace_back(vertex == 0 ? link.from : spot.name, link.to);
        int around = spot.parent;
        while (around != outside && tree[around].type != "switch")
            around = tree[around].parent;
        if (around != outside)
            links.emplace_back(spot.name, tree[around].name);
    }
    std::map<std::string, int> hosts;
    for (const int host : members(tree.hosts()))
        hosts[tree[host].name] = host;

    std::vector hops(tree.size(), std::vector(tree.size(), no_route));
    for (const auto& [start, source] : hosts) {
        std::map<std::string, int> edges{{start, 0}};
        const auto follow = [&, &first = start](const std::string& from, const std::string& to) {
            if (edges.contains(from) && (from == first || !hosts.contains(from)))
                edges[to] = std::min(edges.contains(to) ? edges[to] : no_route, edges[from] + 1);
        };
        for (std::map<std::string, int> before; before != edges;) {
            before = edges;
            for (const auto& [a, b] : links) {
                follow(a, b);
                follow(b, a);
            }
        }
        for (const auto& [name, host] : hosts)
            if (edges.contains(name))
                hops[source][host] = std::max(0, edges[name] - 1);
    }
    return hops;
}

bool are_linked(const Tree& tree, const Set& gpus) {
    const std::vector<int> all = members(gpus);
    Set reached;
    for (std::size_t round = 0; round < all.size(); ++round)
        for (const int gpu : all)
            if (gpu == all.front() || bandwidth_to(tree, gpu, reached) > 0)
                reached.set(gpu);
    return reached == gpus;
}

Rank rank_of(const Tree& tree, const Set& gpus) {
    Rank rank{are_linked(tree, gpus), no_route, 0};
    for (const int a : members(gpus)) {
        for (const int b : members(Set(gpus).reset(a)))
            rank.narrowest = std::min(rank.narrowest, bandwidth_between(tree, a, b));
        rank.total += bandwidth_to(tree, a, gpus);
    }
    return rank;
}

int bandwidth_to(const Tree& tree, int gpu, const Set& others) {
    int sum = 0;
    for (const int other : members(others))
        sum += bandwidth_between(tree, gpu, other);
    return sum;
}

Set pools_that_feed(const Tree& tree) {
    Set pools;
    for (int vertex = 0; vertex < tree.size(); ++vertex)
        pools[vertex] = tree[vertex].feeds.has_value();
    return pools;
}

Set unfed_by(const Tree& tree, int pool) {
    Set unfed;
    for (const int host : members(tree.hosts()))
        if (!is_fed_by(tree, host, pool))
            unfed |= tree.subtree(host);
    for (const int vertex : members(unfed))
        unfed[vertex] = tree[vertex].unit.empty() && tree[vertex].type != "storage_node";
    return unfed;
}

std::string wiring_of(const Tree& tree, int vertex) {
    const Spot& spot = tree[vertex];
    std::string text;
    if (spot.type == "switch" || spot.feeds || (spot.type == "gpu" && tree.has_gpu_links()))
        text = spot.name;
    for (const Link& link : spot.links)
        text += " " + link.to + ":" + std::to_string(link.bandwidth);
    for (const int pool : members(spot.is_host() ? pools_that_feed(tree) : Set()))
        text += is_fed_by(tree, vertex, pool) ? '+' : '-';
    return text;
}

} // namespace allot::proof
