#pragma once

#include "matcher/read/objects.hpp"

// hwloc knows nothing of MIG, which divides an NVIDIA card into instances, and tells a card's UUID
// and memory only through particular plugins. NVIDIA's management library knows them all.

namespace allot {

struct NvmlDevice {
    std::string uuid;
    Amount memory = 0;
    std::string model;
    std::string instance; ///< of a MIG instance: "GPU INSTANCE/COMPUTE INSTANCE"
};

/// Notes what the library says of each card in this machine's topology, so that it travels with
/// its XML. Does nothing where the library is not installed.
void note_nvml_devices(hwloc_topology_t topology);

/// What was noted: the card itself and then its MIG instances, or nothing.
std::vector<NvmlDevice> noted_nvml_devices(hwloc_obj_t card);

} // namespace allot
