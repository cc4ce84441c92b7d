#pragma once

#include "matcher/search/solver.hpp"

#include <optional>
#include <string>

namespace allot::matching {

/// The reason for a refusal, if the job would fit but for `max_hops` or `gpus_linked`. It lifts
/// both, so that any further account need not think of them.
std::optional<std::string> explain_links(Search& search, Solver& solver, const Occupancy& occupancy,
                                         bool is_busy);

} // namespace allot::matching
