#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/state/cluster_index.hpp"
#include "matcher/state/placement.hpp"

namespace allot::matching {

/// Two nodes never share a socket, so with a type such as that, or `node` itself, `spread` speaks
/// of slots. This says the same without it:
///
///     slot[4] → core[2]      becomes      socket[4] (shared) → slot[1] → core[2]
///
/// `type` is that of `jobspec.spread`. Throws InputError.
Jobspec with_slots_spread(const ClusterIndex& cluster_index, Jobspec jobspec, TypeId type);

/// Turns a placement of the result into one of `original`, by leaving out the added requests.
void drop_added_matches(const Jobspec& original, Placement& placement);

} // namespace allot::matching
