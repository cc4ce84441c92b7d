#pragma once

#include "matcher/graph/cluster.hpp"
#include "matcher/jobspec/jobspec.hpp"

// Amounts of any pool, such as licences, as allot.resource asks for them and --pool declares them.

namespace allot::attrs {

struct PoolAmount {
    std::string type;
    Amount amount = 0;
    bool is_bytes = false; ///< or else in the pool's own unit

    bool operator==(const PoolAmount&) const = default;
};

/// From "license=2" or "scratch=1.5T", or several of those with commas. Throws InputError.
std::vector<PoolAmount> parse_pool_amounts(std::string_view text);

/// What each slot draws from a pool.
struct PoolDraw {
    PoolAmount wanted;
    int levels_up = 0; ///< from the node to the nearest such pool
};

/// Throws InputError if the type is not that of a pool, or has an attribute of its own.
PoolDraw draw_on(const Cluster& cluster, PoolAmount wanted);

Request request_for(const PoolAmount& wanted);

} // namespace allot::attrs
