#pragma once

#include "matcher/graph/resource.hpp"

#include <optional>

namespace allot {

/// What a process or a batch job may use of a node. What is absent is not restricted.
struct NodeShare {
    std::optional<IdSet> cpus; ///< by OS number
    std::optional<Amount> memory;
    std::optional<IdSet> gpus;
    std::string gpu_type; ///< the batch system's name for those GPUs, if it has one

    bool operator==(const NodeShare&) const = default;
};

/// Removes the rest from `node`, whose other parts keep their numbers. A GPU of the share that the
/// node lacks is added, since a batch system knows GPUs that hwloc may not see. Throws InputError
/// if the share names CPUs and the node has none of them.
void keep_only(const NodeShare& share, Resource& node);

} // namespace allot
