#pragma once

#include "matcher/text/json.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/client/flags.hpp"

#include <string>
#include <vector>

// What the commands that send a request have in common.

namespace allot::cli {

struct RequestArguments : RemoteArguments {
    RequestArguments();

    RequestFlags flags;
    std::string name; ///< the PMIX_ALLOC_REQ_ID
};

/// False once an allocation has ended, and for a request that waits on without its caller.
bool has_nodes(const pmix::Reply& reply);

/// "allocation 17 has 2 nodes (n[0-1]), 72 CPUs, 2 slots"
std::string summary_of(const pmix::Reply& reply);
OrderedJson json_of(const pmix::Reply& reply, std::string_view status, const std::string& id);

} // namespace allot::cli
