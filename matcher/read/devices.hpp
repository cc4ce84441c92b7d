#pragma once

#include "matcher/read/objects.hpp"

namespace allot {

/// NICs and NVMe drives.
std::vector<LocalPart> find_devices(hwloc_topology_t topology);

/// hwloc knows the speed of a NIC's PCI slot, but not that of its wire. This asks Linux, and notes
/// the answers in this machine's topology.
void note_link_speeds(hwloc_topology_t topology);

} // namespace allot
