#pragma once

#include "attrs/distribution.hpp"
#include "matcher/jobspec/jobspec.hpp"

#include <vector>

// The requests for one group of nodes. Each function appends to a jobspec's top-level `resources`,
// or throws InputError for what no jobspec can say.

namespace allot::attrs {

/// `nodes` nodes that meet `where`, each with the level's slots.
void ask_for_nodes(std::vector<Request>& resources, const Level& level, const Count& nodes,
                   const NodeCounts& counts, Constraint where);

/// The level's slots, on however many nodes that meet `where` it takes.
void ask_for_slots(std::vector<Request>& resources, const Level& level, const NodeCounts& counts,
                   const Constraint& where);

} // namespace allot::attrs
