#pragma once

#include "matcher/graph/cluster.hpp"

#include <string>
#include <string_view>

namespace allot {

/// Reads hwloc XML, a folder of it, JGF, R version 1 or a cluster file; an empty `path` means this
/// machine. Throws InputError, which names the file and place.
Cluster read_cluster(const std::string& path);

/// As read_cluster, for the text of a file at `origin`. Files that it names are found from there.
Cluster parse_cluster(std::string_view text, const std::string& origin);

} // namespace allot
