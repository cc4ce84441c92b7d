#pragma once

#include "attrs/info.hpp"
#include "matcher/write/host_resources.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

struct GrantedHost {
    LocationId host;
    const HostResources* resources; ///< hosts that hold the same may share it
    std::int64_t slots;             ///< on this host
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

/// The reply to a request that failed. A client gets it from libpmix 7 on. What is empty is left
/// out.
InfoArray refusal_answer(std::string_view reason, std::string_view request_id);

} // namespace allot
