#pragma once

#include "matcher/read/topology.hpp"

#include <span>
#include <string>

namespace allot {

/// A cluster file that needs no other file. Hosts keep their order, and those with like hardware
/// share one copy of the XML. An `expiration` of 0 is none. Throws InputError, which names the
/// host.
std::string cluster_file_of(std::span<const HostTopology> hosts, double expiration = 0);

} // namespace allot
