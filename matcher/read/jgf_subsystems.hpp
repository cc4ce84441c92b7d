#pragma once

#include "matcher/read/jgf_in_r.hpp"

#include <map>

namespace allot {

/// By a vertex's id in the file. One that lies outside containment has no handle.
using JgfHandles = std::unordered_map<std::string, std::optional<ClusterBuilder::Handle>>;

/// The edges of subsystems other than containment, and the vertices at their ends.
struct SubsystemGraph {
    struct End {
        std::string key;
        Resource resource;
        std::optional<ClusterBuilder::Handle> handle; ///< if it lies in the tree too
    };
    struct Edge {
        std::size_t source = 0, target = 0; ///< in `ends`
        std::string subsystem;
        bool is_reverse = false; ///< older files have an edge back for each
    };

    std::vector<End> ends;
    std::vector<Edge> edges;
};

/// Collects what a JGF has outside containment, and makes links and feeds of it.
class JgfSubsystems {
public:
    /// A subsystem that a vertex names.
    void note(std::string_view subsystem);
    void add_outsider(const std::string& key, Resource resource);
    void add_edge(const std::string& source, const std::string& target, std::string subsystem,
                  std::string_view relation);

    /// Once the file is read. Takes out of `builder` the vertices that have only these edges.
    void find_ends(const JgfHandles& handles, const HostHandles& hosts, ClusterBuilder& builder);

    /// For a `description` that `builder` has built. What cannot be used gets a warning.
    void add_to(Description& description, const HostHandles& hosts, ClusterBuilder& builder,
                const std::string& origin) const;

private:
    std::size_t end_named(const std::string& key);

    SubsystemGraph graph_;
    std::unordered_map<std::string, std::size_t> ends_by_key_;
    std::unordered_map<std::string, Resource> outsiders_;
    std::set<std::string, std::less<>> subsystems_;
    std::optional<std::string> unknown_key_;
};

// Each of these returns the subsystems that it has used, and may throw InputError.

/// Links switches to each other and to hosts. A switch is a vertex whose type ends in "switch".
std::set<std::string> add_network(const SubsystemGraph& graph, const HostHandles& hosts,
                                  ClusterBuilder& builder);

/// Puts the pools that reach hosts in the root. `cluster` is what `builder` has built.
std::set<std::string> add_feeds(const SubsystemGraph& graph, const HostHandles& hosts,
                                const Cluster& cluster, ClusterBuilder& builder,
                                std::vector<std::string>& warnings);

} // namespace allot
