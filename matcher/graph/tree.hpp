#pragma once

#include "matcher/graph/builder.hpp"

#include <boost/graph/adjacency_list.hpp>

#include <map>
#include <set>

// The unfolded tree, private to this folder.

namespace allot {

/// What many vertices have in common, and so is stored once.
struct VertexTraits {
    TypeId type = 0;
    Amount size = 0;
    Properties properties;
    IdSet cpuset;

    auto operator<=>(const VertexTraits&) const = default;
};

struct ContainmentTree {
    using Handle = ClusterBuilder::Handle;
    static constexpr Handle none = std::numeric_limits<Handle>::max();

    struct Record {
        const VertexTraits* traits = nullptr;
        std::string name;
        std::int64_t id = -1;
        std::int64_t rank = -1;
        Handle parent = none;
        Handle parts_from = none; ///< itself, unless it shares another's parts
        bool down = false;
        bool host = false;
        bool removed = false;
        bool location = false; ///< complete only once the tree is checked
    };
    using Graph = boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, Record>;

    Graph graph;
    std::vector<Type> types;
    std::set<VertexTraits> traits;
    std::map<Handle, std::vector<GpuIdentity>> gpus_of_host;
    std::map<Handle, std::vector<GpuLink>> gpu_links_of_host;
    Links links;

    /// For messages, so it may be asked of a graph that is no tree.
    std::string path(Handle vertex) const;
};

/// Throws InputError unless the graph is a containment tree. Marks its locations, and returns its
/// root.
ContainmentTree::Handle check(ContainmentTree& tree);

Cluster fold(const ContainmentTree& tree, ContainmentTree::Handle root);

} // namespace allot
