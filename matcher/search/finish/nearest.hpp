#pragma once

#include "matcher/search/search.hpp"

#include <vector>

namespace allot::matching {

/// Moves each match of a `nearest` request to the device that is nearest to its slot's GPUs, or to
/// its CPUs if it has none. The devices are shared, so this cannot get in the way of anything.
/// `matches` must be a copy of the partial placement's.
void move_to_nearest(Search& search, std::vector<Match>& matches);

} // namespace allot::matching
