#pragma once

#include "matcher/graph/resource.hpp"
#include "matcher/read/share.hpp"

// One node as hwloc sees it, named by its host name if hwloc knows that. Each throws InputError.

namespace allot {

/// What this process may use of this machine, given its affinity, its cgroup and the GPUs that its
/// environment hides.
Resource this_node();

struct HostTopology {
    std::string host;
    std::string xml; ///< as hwloc exports it
    NodeShare share;
    Properties properties; ///< that hwloc does not know, such as Slurm's features
};

/// The same as this_node(), in a form that can be sent. Hidden GPUs are noted in the XML.
HostTopology this_host();

Resource node_from_xml(std::string_view xml);

Resource node_from_synthetic(std::string_view description);

} // namespace allot
