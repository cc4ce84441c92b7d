#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/state/placement.hpp"

#include <string>

namespace allot {

/// Appends the placement as a JSON array shaped like the request. An amount is in the unit that
/// `jobspec` asked in.
void append_tree(std::string& out, const Cluster& cluster, const Jobspec& jobspec,
                 const Placement& placement);

} // namespace allot
