#pragma once

#include "matcher/read/slurm/nodes.hpp"

#include <set>

namespace allot::slurm {

/// Generic resources. A node's `Gres=` says how many it has of each, and gres.conf adds the types,
/// places and links of its GPUs.
class Gres {
public:
    /// Indexes of lines of gres.conf.
    using LineSet = std::vector<std::size_t>;

    Gres(std::vector<Line> gres_conf, const Nodes& nodes, std::vector<std::string>& warnings);

    /// The lines that concern a node.
    const LineSet& lines_for(std::size_t node) const { return lines_of_node_[node]; }

    /// Adds to `node`, which hardware_of() made of `node_line`.
    void add_to(Resource& node, const Line& node_line, const LineSet& lines);

    /// The names of the resources that add_to() has passed over.
    const std::set<std::string>& unused() const { return unused_; }

private:
    std::vector<Line> lines_;
    std::vector<LineSet> lines_of_node_;
    std::set<std::string> unused_;
};

} // namespace allot::slurm
