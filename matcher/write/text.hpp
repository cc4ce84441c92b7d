#pragma once

#include "matcher/state/placement.hpp"

#include <string>

namespace allot {

/// Appends indented lines for people: hosts that hold the same are folded together, each with its
/// slots below it.
void append_text(std::string& out, const Cluster& cluster, const Placement& placement);

} // namespace allot
