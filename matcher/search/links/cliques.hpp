#pragma once

#include "matcher/graph/cluster.hpp"

#include <span>
#include <vector>

namespace allot {
class Network;
} // namespace allot

namespace allot::matching {

/// For one limit on hops, the largest sets of hosts in which every two keep to it. A job that keeps
/// to it lies in one of them. In a tree they are the subtrees of some height, and in a fat tree its
/// leaves or pods.
class Cliques {
public:
    /// The fewest locations that have just a clique's hosts in them, in order.
    using Regions = std::vector<LocationId>;

    /// `network` must outlive it.
    Cliques(const Cluster& cluster, const Network& network, Amount hops);

    /// Whether some clique has all of `hosts`, which may repeat.
    bool allow(std::span<const LocationId> hosts) const;
    /// A clique that has all of `hosts`, or else those alone.
    Regions around(std::span<const LocationId> hosts) const;

    /// In order. Each is there only if is_complete(): some networks have too many to list.
    std::span<const Regions> all() const { return all_; }
    bool is_complete() const { return is_complete_; }
    /// Most cliques are one location, so that a search can find them through its classes.
    bool is_clique(LocationId location) const { return is_clique_[location]; }
    bool has_clique_of(KindId kind) const { return has_clique_of_[kind]; }
    /// The others.
    std::span<const Regions> scattered() const { return scattered_; }

private:
    void add(Regions regions);

    const Cluster& cluster_;
    const Network& network_;
    /// Leaf groups that reach the same others are one *vertex*. Both are empty for 0 hops.
    std::vector<std::uint32_t> vertex_of_group_;
    std::vector<std::vector<bool>> are_near_;
    std::vector<Regions> all_, scattered_;
    std::vector<bool> is_clique_, has_clique_of_;
    bool is_complete_ = true;
};

} // namespace allot::matching
