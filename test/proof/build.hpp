#pragma once

#include "matcher/graph/cluster.hpp"
#include "test/proof/tree.hpp"

namespace allot::proof {

/// Through JGF where that can say it all, so that a report's script is the same case.
Cluster cluster_of(const Tree& tree);

} // namespace allot::proof
