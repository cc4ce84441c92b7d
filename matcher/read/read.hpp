#pragma once

#include "matcher/graph/cluster.hpp"

#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

class Document;

/// A cluster, and what else its description says.
struct Description {
    Cluster cluster;
    std::vector<std::string> warnings; ///< what the description has and allot does not use
    /// When the resources must be given back, in seconds since 1970.
    double expiration = std::numeric_limits<double>::infinity();
    /// If not null, a mapping whose `queues` are left for the scheduler to read.
    std::shared_ptr<const Document> policy;
};

/// Reads a cluster file, hwloc XML, a folder of it, slurm.conf, JGF or R version 1. An empty `path`
/// means what this process may use of this machine. Throws InputError, which names file and place.
Description read_description(const std::string& path);

/// The same, for the text of a file at `origin`. Files that it names are found from there.
Description parse_description(std::string_view text, const std::string& origin);

/// The cluster alone.
Cluster read_cluster(const std::string& path);
Cluster parse_cluster(std::string_view text, const std::string& origin);

} // namespace allot
