#pragma once

#include "matcher/search/search.hpp"

#include <vector>

namespace allot::matching {

/// Turns the token amounts that `count: all` drew into equal parts of all that the job leaves of
/// each host's pools. `matches` must begin as a copy of the partial placement's. They keep their
/// places, and a part that needs more pools than it had gets more matches at the end. One that
/// needs fewer leaves a match with no amount.
void divide_whole_pools(Search& search, std::vector<Match>& matches);

} // namespace allot::matching
