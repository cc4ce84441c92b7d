#pragma once

#include "matcher/graph/builder.hpp"
#include "matcher/read/slurm/nodes.hpp"

namespace allot::slurm {

/// The switches or blocks of topology.conf, as a tree. Slurm allows several switches above a node
/// or a switch, as in a fat tree; the first that is named counts.
class Switches {
public:
    using Handle = ClusterBuilder::Handle;

    Switches(std::span<const Line> topology_conf, const Nodes& nodes,
             std::vector<std::string>& warnings);

    /// What a node lies directly in. A switch is added to `builder` with its first node, so that
    /// one with none is left out.
    Handle parent_of(std::size_t node, ClusterBuilder& builder, Handle root);

private:
    struct Switch {
        Line line;
        std::optional<std::size_t> parent;
        std::optional<Handle> handle;
    };

    void connect_switches();
    void connect_nodes(const Nodes& nodes, std::vector<std::string>& warnings);
    void adopt(std::optional<std::size_t>& parent, std::size_t candidate);
    Handle handle_of(std::optional<std::size_t> index, ClusterBuilder& builder, Handle root,
                     std::size_t depth);

    std::vector<Switch> switches_;
    std::vector<std::optional<std::size_t>> switch_of_node_;
    const Line* second_parent_ = nullptr; ///< the first line that names another's child
};

} // namespace allot::slurm
