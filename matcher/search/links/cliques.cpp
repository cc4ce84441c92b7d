#include "matcher/search/links/cliques.hpp"

#include "matcher/graph/network.hpp"

#include <algorithm>
#include <map>

namespace allot::matching {
namespace {

using Vertices = boost::dynamic_bitset<>;

/// The Bron-Kerbosch algorithm, with a pivot. Boost's has none, and cannot be stopped.
class CliqueFinder {
public:
    using Visit = std::function<bool(std::span<const std::size_t> clique)>;

    /// No vertex may be its own neighbour.
    CliqueFinder(const std::vector<Vertices>& neighbours, Visit visit)
        : neighbours_(neighbours), visit_(std::move(visit)) {}

    /// False if `visit` returned that, or the steps ran out.
    bool find_all() {
        const Vertices none(neighbours_.size());
        return none.empty() || extend(~none, none);
    }

private:
    static constexpr int most_steps = 1'000'000;
    static constexpr std::size_t largest_clique = 4096;

    bool extend(Vertices candidates, Vertices tried) {
        const Vertices either = candidates | tried;
        if (either.none())
            return visit_(clique_);
        if (++steps_ > most_steps || clique_.size() == largest_clique)
            return false;
        const Vertices branches = candidates - neighbours_[either.find_first()];
        for (auto next = branches.find_first(); next != Vertices::npos;
             next = branches.find_next(next)) {
            clique_.push_back(next);
            if (!extend(candidates & neighbours_[next], tried & neighbours_[next]))
                return false;
            clique_.pop_back();
            candidates.reset(next);
            tried.set(next);
        }
        return true;
    }

    const std::vector<Vertices>& neighbours_;
    Visit visit_;
    std::vector<std::size_t> clique_;
    int steps_ = 0;
};

/// Replaces all the hosts of a location by that location.
class RegionFinder {
public:
    explicit RegionFinder(const Cluster& cluster)
        : cluster_(cluster), hosts_in_(cluster.locations().size()) {
        for (const LocationId host : cluster.hosts())
            for (LocationId at = host; at != no_location; at = cluster.location(at).parent)
                ++hosts_in_[at];
    }

    Cliques::Regions of(std::span<const LocationId> hosts) const {
        std::map<LocationId, std::size_t> counts;
        for (const LocationId host : hosts)
            for (LocationId at = host; at != no_location; at = cluster_.location(at).parent)
                ++counts[at];
        Cliques::Regions regions;
        for (const auto& [location, count] : counts)
            if (count == hosts_in_[location] &&
                (regions.empty() || location >= cluster_.location(regions.back()).end))
                regions.push_back(location);
        return regions;
    }

private:
    const Cluster& cluster_;
    std::vector<std::size_t> hosts_in_;
};

Network::Reach reach_within(const Network& network, Amount most) {
    Network::Reach found;
    if (most > 0)
        network.widen([&](Amount hops, const Network::Reach& reach) {
            found = reach;
            return hops < most;
        });
    return found;
}

} // namespace

Cliques::Cliques(const Cluster& cluster, const Network& network, Amount hops)
    : cluster_(cluster), network_(network), is_clique_(cluster.locations().size()),
      has_clique_of_(cluster.kinds().size()) {
    const Network::Reach reach = reach_within(network, hops);
    std::map<Vertices, std::uint32_t> vertex_by_reach;
    std::vector<std::vector<Network::GroupId>> groups; // by vertex
    for (Network::GroupId group = 0; group < reach.size(); ++group) {
        const auto [vertex, is_new] = vertex_by_reach.try_emplace(reach[group], groups.size());
        groups.resize(groups.size() + is_new);
        groups[vertex_of_group_.emplace_back(vertex->second)].push_back(group);
    }
    std::vector<Vertices> neighbours(groups.size(), Vertices(groups.size()));
    are_near_.assign(groups.size(), std::vector<bool>(groups.size()));
    for (std::size_t vertex = 0; vertex < groups.size(); ++vertex) {
        const Vertices& near = reach[groups[vertex].front()];
        for (auto group = near.find_first(); group != Vertices::npos; group = near.find_next(group))
            neighbours[vertex][vertex_of_group_[group]] =
                are_near_[vertex][vertex_of_group_[group]] = true;
        neighbours[vertex].reset(vertex);
    }

    const RegionFinder regions(cluster);
    std::size_t room = 16 * cluster.hosts().size() + 100'000; // for the hosts of all cliques
    is_complete_ = CliqueFinder(neighbours, [&](std::span<const std::size_t> clique) {
                       std::vector<LocationId> hosts;
                       for (const std::size_t vertex : clique)
                           for (const Network::GroupId group : groups[vertex])
                               std::ranges::copy(network.hosts_of(group), back_inserter(hosts));
                       add(regions.of(hosts));
                       return (room -= std::min(room, hosts.size())) > 0;
                   }).find_all();
    for (const LocationId host : cluster.hosts())
        if (reach.empty() || network.group_of(host) == Network::unlinked)
            add({host});
    std::ranges::sort(all_);
    std::ranges::sort(scattered_);
}

void Cliques::add(Regions regions) {
    if (regions.size() == 1)
        is_clique_[regions[0]] = has_clique_of_[cluster_.location(regions[0]).kind] = true;
    else
        scattered_.push_back(regions);
    all_.push_back(std::move(regions));
}

bool Cliques::allow(std::span<const LocationId> hosts) const {
    if (std::ranges::adjacent_find(hosts, std::not_equal_to{}) == hosts.end())
        return true;
    std::vector<std::uint32_t> vertices;
    for (const LocationId host : hosts) {
        const Network::GroupId group = network_.group_of(host);
        if (group >= vertex_of_group_.size())
            return false;
        const std::uint32_t vertex = vertex_of_group_[group];
        if (std::find(vertices.rbegin(), vertices.rend(), vertex) != vertices.rend())
            continue;
        if (!std::ranges::all_of(vertices, [&](auto other) { return are_near_[vertex][other]; }))
            return false;
        vertices.push_back(vertex);
    }
    return true;
}

Cliques::Regions Cliques::around(std::span<const LocationId> hosts) const {
    const auto has_all = [&](const Regions& regions) {
        return std::ranges::all_of(
            hosts, [&](LocationId host) { return cluster_.lies_in(host, regions); });
    };
    for (LocationId at = hosts.empty() ? 0 : hosts.front(); at != no_location;
         at = cluster_.location(at).parent)
        if (is_clique_[at] && has_all({at}))
            return {at};
    if (const auto found = std::ranges::find_if(scattered_, has_all); found != scattered_.end())
        return *found;
    Regions alone(hosts.begin(), hosts.end());
    std::ranges::sort(alone);
    return alone;
}

} // namespace allot::matching
