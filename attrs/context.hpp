#pragma once

#include "attrs/blocks.hpp"

#include <sys/types.h>

namespace allot {

class Cluster;

/// Stands for a caller who is not known, such as that of a query.
inline constexpr uid_t unknown_user = static_cast<uid_t>(-1);

/// What the meaning of a request depends on, besides its attributes.
struct RequestContext {
    uid_t caller = unknown_user; ///< a hostfile is read only if this user could read it too
    double now = 0;              ///< in seconds since 1970, for a begin time such as "noon"
    /// If not null, host names are replaced by the cluster's own spelling of them.
    const Cluster* cluster = nullptr;
    const ResourceBlocks* blocks = &ResourceBlocks::built_in_only();
};

} // namespace allot
