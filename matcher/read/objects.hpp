#pragma once

#include "matcher/graph/resource.hpp"

#include <hwloc.h>

#include <string>
#include <string_view>
#include <vector>

// What the readers of hwloc's objects share.

namespace allot {

/// A part of a node, and the CPUs that it is local to. The topology owns those.
struct LocalPart {
    Resource resource;
    hwloc_const_cpuset_t cpus = nullptr;
    hwloc_obj_t card = nullptr; ///< of a GPU or NIC
};

inline constexpr unsigned pci_vendor_nvidia = 0x10de;

std::string_view name_of(hwloc_obj_t object);

/// Empty if the object has no such info.
std::string_view info(hwloc_obj_t object, const char* name);
/// The bytes in an info that counts KiB, as all of hwloc's sizes do; 0 if there is none.
Amount size_info(hwloc_obj_t object, const char* name);

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type);
std::vector<hwloc_obj_t> os_devices_of(hwloc_obj_t card);
hwloc_const_cpuset_t cpus_near(hwloc_topology_t topology, hwloc_obj_t device);

/// "0000:3b:00.0"; empty for anything but a PCI device.
std::string bus_id_of(hwloc_obj_t card);
/// NVIDIA's GPUs on the PCI bus, in its order, whether or not any library sees them.
std::vector<hwloc_obj_t> nvidia_cards(hwloc_topology_t topology);

} // namespace allot
