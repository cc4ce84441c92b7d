#pragma once

#include "matcher/read/topology.hpp"

#include <span>
#include <string>

namespace allot {

/// A cluster file that needs no other file. Hosts keep their order, and those with like hardware
/// share one copy of the XML. An `expiration` of 0 is none. `network` is as for
/// links_above(). Throws InputError, which names the host.
std::string cluster_file_of(std::span<const HostTopology> hosts, double expiration = 0,
                            std::span<const NetworkLink> network = {});

/// A cluster file's `links` in JSON: those of `hosts`, and of all the switches above them. Each
/// link of `network` must lead upwards.
std::string links_above(std::span<const std::string_view> hosts,
                        std::span<const NetworkLink> network);

} // namespace allot
