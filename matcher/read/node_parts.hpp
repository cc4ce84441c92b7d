#pragma once

#include "matcher/graph/resource.hpp"

#include <hwloc.h>

namespace allot {

/// The node that a loaded topology describes, with all its parts. Throws InputError.
Resource node_of(hwloc_topology_t topology);

} // namespace allot
