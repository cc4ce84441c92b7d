#pragma once

#include "matcher/graph/cluster.hpp"
#include "matcher/graph/route.hpp"

#include <boost/dynamic_bitset.hpp>

#include <functional>
#include <memory>

namespace allot {

/// The switches between a cluster's hosts. Hosts pass nothing on, so those that have the same links
/// are interchangeable, and are one vertex: a *leaf group*.
class Network {
public:
    using GroupId = std::uint32_t;
    static constexpr GroupId unlinked = std::numeric_limits<GroupId>::max();
    /// By leaf group, a set of leaf groups.
    using Reach = std::vector<boost::dynamic_bitset<>>;

    /// Takes time linear in the locations and links.
    explicit Network(const Cluster& cluster);
    ~Network();

    std::size_t switches() const;
    std::size_t groups() const { return hosts_.size(); }
    GroupId group_of(LocationId host) const { return group_of_[host]; }
    std::span<const LocationId> hosts_of(GroupId group) const { return hosts_[group]; }

    /// The most hops and the least bandwidth between any two of `hosts`, which must all differ.
    /// Nothing if two of them have no route.
    std::optional<Route> worst_route(std::span<const LocationId> hosts) const;

    /// Calls `visit` with what is within 1 hop, then 2 and so on, for as long as it returns true
    /// and something may still be further away. Needs a bit for each switch and leaf group.
    void widen(const std::function<bool(Amount hops, const Reach& reach)>& visit) const;

private:
    struct Graph;

    std::unique_ptr<Graph> graph_;
    std::vector<GroupId> group_of_;
    std::vector<std::vector<LocationId>> hosts_;
};

} // namespace allot
