#pragma once

#include "matcher/search/search.hpp"

#include <vector>

namespace allot::matching {

/// `matches`, which begin with the partial placement's, with every copy of the slots that were
/// searched for only once.
std::vector<Match> with_repeats(Search& search, const std::vector<Match>& matches);

} // namespace allot::matching
