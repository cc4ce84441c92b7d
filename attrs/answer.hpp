#pragma once

#include "attrs/info.hpp"
#include "matcher/state/placement.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

/// An allocation as it now stands.
struct Grant {
    const Cluster& cluster;
    const Placement& placement;
    std::string_view allocation_id;
    std::string_view request_id; ///< left out of the answer if empty
    /// These nodes come first, if the placement has them, and the others follow.
    std::span<const std::string> node_order;
    bool hwthreads = false; ///< count and list hardware threads, not cores
};

/// The reply to a request that succeeded: the ids, and the nodes, CPUs and slots now held.
InfoArray grant_answer(const Grant& grant);

/// The nodes of a placement fresh from the matcher, in the order that its request implies:
/// `named_nodes` as written, then the others request by request. Keep it as the allocation's
/// `node_order`, and append each extension's.
std::vector<std::string> nodes_in_order(const Cluster& cluster, const Placement& placement,
                                        std::span<const std::string> named_nodes);

} // namespace allot
