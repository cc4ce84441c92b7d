#pragma once

#include "matcher/graph/builder.hpp"
#include "matcher/read/slurm/nodes.hpp"

namespace allot::slurm {

/// The switches or blocks of topology.conf, as a tree. Slurm allows several switches above a node
/// or a switch, as in a fat tree; the first that is named contains it, and the others get links.
class Switches {
public:
    using Handle = ClusterBuilder::Handle;

    Switches(std::span<const Line> topology_conf, const Nodes& nodes,
             std::vector<std::string>& warnings);

    /// What a node lies directly in. A switch is added to `builder` with its first node, so that
    /// one with none is left out.
    Handle parent_of(std::size_t node, ClusterBuilder& builder, Handle root);

    /// Once all nodes are in `builder`, adds the links that its tree does not imply.
    void add_other_links(const Nodes& nodes, ClusterBuilder& builder) const;

private:
    using Parents = std::vector<std::size_t>; ///< in the order of the file

    struct Switch {
        Line line;
        Parents parents;
        std::optional<Handle> handle;
    };

    void connect_switches();
    void connect_nodes(const Nodes& nodes, std::vector<std::string>& warnings);
    void adopt(Parents& parents, std::size_t parent);
    /// That of the first of `parents`, or the root.
    Handle handle_of(const Parents& parents, ClusterBuilder& builder, Handle root,
                     std::size_t depth);

    std::vector<Switch> switches_;
    std::vector<Parents> switches_of_node_;
    std::size_t second_parents_ = 0;
};

} // namespace allot::slurm
