#pragma once

#include "matcher/read/topology.hpp"
#include "matcher/text/json.hpp"

#include <span>
#include <string>

namespace allot {

/// A cluster file that needs no other file. Hosts keep their order, and those with like hardware
/// share one copy of the XML. An `expiration` of 0 is none. `network` is as for
/// links_entry(). Throws InputError, which names the host.
std::string cluster_file_of(std::span<const HostTopology> hosts, double expiration = 0,
                            std::span<const NetworkLink> network = {});

/// A cluster file's `links`: the links_above() of `hosts`, without bandwidths. It is empty
/// if a switch is named like one of the hosts, since the file could not tell them apart.
OrderedJson links_entry(std::span<const std::string> hosts, std::span<const NetworkLink> network);

} // namespace allot
