#pragma once

#include "attrs/info.hpp"
#include "matcher/state/placement.hpp"
#include "matcher/write/holdings.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

struct GrantedHost {
    LocationId host;
    const Resources* resources; ///< hosts that hold the same may share it
    std::int64_t slots;         ///< on this host
};

/// An allocation as it now stands, host by host.
struct Granted {
    const Cluster& cluster;
    std::span<const GrantedHost> hosts; ///< in the answer's order
    std::int64_t slots;
    std::string_view allocation_id;
    std::string_view request_id; ///< left out of the answer if empty
    bool hwthreads = false;      ///< count and list hardware threads, not cores
};

/// The reply to a request that succeeded. It takes time in proportion to the hosts. A host with no
/// slot counts as one, as in allot.slots.
InfoArray grant_answer(const Granted& granted);

/// The nodes of a placement fresh from the matcher, in the order that its request implies:
/// `named_nodes` as written, then the others request by request. Keep it as the allocation's
/// `node_order`, and append each extension's.
std::vector<std::string> nodes_in_order(const Cluster& cluster, const Placement& placement,
                                        std::span<const std::string> named_nodes);

} // namespace allot
