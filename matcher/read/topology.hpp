#pragma once

#include "matcher/graph/resource.hpp"

// One node as hwloc sees it, named by its host name if hwloc knows that. Each throws InputError.

namespace allot {

/// Leaves out the CPUs and memory that the cgroup bars, and GPUs that the environment hides.
Resource this_node();

Resource node_from_xml(std::string_view xml);

Resource node_from_synthetic(std::string_view description);

} // namespace allot
