#pragma once

#include "matcher/graph/cluster.hpp"

// A cluster in its folded form, to pass from one allot process to another. Every id survives, so
// a placement means the same on both sides. This is no input format: see read_cluster for those.

namespace allot {

/// One line.
std::string to_json(const Cluster& cluster);

/// Throws InputError.
Cluster cluster_from_json(std::string_view text);

/// Whether `text` begins as to_json() writes it.
bool is_folded_json(std::string_view text);

} // namespace allot
