#pragma once

#include "matcher/write/host_resources.hpp"

#include <span>
#include <vector>

namespace allot {

/// The entries that the R and text writers print. What like hosts have is counted once.
struct Summary {
    struct Host {
        std::int64_t rank = 0;
        LocationId location = 0;
        std::uint32_t share = 0; ///< an index into `shares`
        bool whole = false;
    };
    /// Something outside every host, such as a rack's storage.
    struct Outside {
        Vertex vertex;
        Amount amount = 0; ///< of a pool; 0 for any other vertex, which is held whole
    };

    std::vector<HostResources> shares; ///< two may be equal
    std::vector<Host> hosts;           ///< in order of rank
    std::vector<Outside> outside;      ///< in the cluster's order, each vertex once
    std::int64_t slots = 0;            ///< not those that only group other slots
};

/// `holds` are those of the placement.
Summary summary_of(const Cluster& cluster, const Placement& placement, std::span<const Hold> holds);

} // namespace allot
