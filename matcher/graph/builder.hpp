#pragma once

#include "matcher/graph/resource.hpp"

#include <memory>
#include <set>

namespace allot {

/// Levels in the tree, the root's among them.
inline constexpr std::size_t max_tree_depth = 32;
/// Vertices that are described one by one. Parts that hosts share count once.
inline constexpr std::size_t max_described_vertices = 5'000'000;
/// Vertices in all, however they were described.
inline constexpr std::int64_t max_cluster_vertices = 500'000'000;
/// Parts of one location.
inline constexpr std::size_t max_location_parts = 60'000;
/// Links of the network that are listed one by one.
inline constexpr std::size_t max_network_links = 2'000'000;

struct ContainmentTree;

/// Collects vertices and edges in any order, checks that they form a tree, and folds it.
/// Every call may throw InputError; the caller knows the file's name and adds it.
class ClusterBuilder {
public:
    using Handle = std::uint32_t;

    ClusterBuilder();
    ~ClusterBuilder();

    /// Adds `resource` with its contents. Siblings keep the order in which they were added.
    Handle add(const Resource& resource);
    Handle add(Handle parent, const Resource& resource);
    void contain(Handle parent, Handle child);

    /// What add() was given, without its contents.
    Resource described(Handle vertex) const;
    std::optional<Handle> parent_of(Handle vertex) const;
    bool is_empty(Handle vertex) const;
    /// Only for one that is empty, and no host.
    void remove(Handle vertex);

    /// Gives a host that has no parts the very parts of another, and their links, at no cost.
    void share_parts(Handle host, Handle original);

    /// They are dropped if the host has more than `max_linked_gpus`.
    void link_gpus(Handle host, std::vector<GpuLink> links);
    void link(NetworkLink link);
    void feed(Feed feed);

    /// Takes the hosts of exactly these names out of service.
    void take_down(const std::set<std::string>& hosts);

    /// Only once build() has found that there is a tree.
    Handle root() const;

    /// More may be added afterwards, and built again.
    Cluster build();

private:
    std::unique_ptr<ContainmentTree> tree_;
};

} // namespace allot
