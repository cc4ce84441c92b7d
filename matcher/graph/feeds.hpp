#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot {

/// Which pool of one type feeds each host.
struct FeedsOfType {
    TypeId type = no_type;
    std::vector<PartId> pool_of; ///< by location: a part of the root; 0 if none feeds it
};

/// One entry for each type whose pools feed hosts. Throws InputError unless each such pool lies
/// directly in the root, and no two feed one host.
std::vector<FeedsOfType> feeds_by_type(const Cluster& cluster);

/// For a cluster that has just been built. Throws InputError as feeds_by_type does, and unless all
/// pools of such a type feed hosts and have ids of their own.
void check_feeds(const Cluster& cluster);

} // namespace allot
