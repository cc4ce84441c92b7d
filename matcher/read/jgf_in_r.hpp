#pragma once

#include "matcher/graph/builder.hpp"
#include "matcher/read/read.hpp"

#include <unordered_map>

namespace allot {

using HostHandles = std::unordered_map<std::string, ClusterBuilder::Handle>;

/// For the text of an R whose graph is in `builder` and has been built into `description`. Adds
/// the R's expiration, and what R_lite has and the graph lacks: Fluxion's `jgf_shorthand` leaves
/// out all that lies in a vertex which is held exclusively.
void complete_from_r(std::string_view text, const std::string& origin, ClusterBuilder& builder,
                     const HostHandles& hosts, Description& description);

} // namespace allot
