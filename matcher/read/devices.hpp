#pragma once

#include "matcher/graph/resource.hpp"

#include <hwloc.h>

namespace allot {

/// A part of a node, and the CPUs that it is local to. The topology owns those.
struct LocalPart {
    Resource resource;
    hwloc_const_cpuset_t cpus = nullptr;
};

/// A saved topology says nothing of this process's environment, nor of this machine's links.
enum class Source { this_machine, elsewhere };

/// GPUs, NICs and NVMe drives.
std::vector<LocalPart> find_devices(hwloc_topology_t topology, Source source);

/// Empty if the object has no such info.
std::string_view info(hwloc_obj_t object, const char* name);

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type);

} // namespace allot
