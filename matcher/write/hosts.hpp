#pragma once

#include "matcher/state/placement.hpp"

#include <vector>

namespace allot {

/// Each host that is used at all, once, in the order in which the request names them.
std::vector<LocationId> hosts_of(const Cluster& cluster, const Placement& placement);

} // namespace allot
