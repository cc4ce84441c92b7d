#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot::cli {

/// The containment tree and its links, for Graphviz. If `folded`, like siblings make one vertex,
/// and so do their like children. Throws InputError if that is more than Graphviz could draw.
std::string to_dot(const Cluster& cluster, bool folded);

} // namespace allot::cli
