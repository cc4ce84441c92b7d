#pragma once

#include <span>
#include <string>

namespace allot {

struct HostTopology {
    std::string host;
    std::string xml; ///< as hwloc exports it
};

/// A cluster file that needs no other file. Hosts keep their order, and those with like hardware
/// share one copy of the XML. Throws InputError, which names the host.
std::string cluster_file_of(std::span<const HostTopology> hosts);

} // namespace allot
