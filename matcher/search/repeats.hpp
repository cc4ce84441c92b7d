#pragma once

#include "matcher/search/search.hpp"

#include <vector>

namespace allot::matching {

/// The partial placement's matches, with every copy of the slots that were searched for only once.
std::vector<Match> with_repeats(Search& search);

} // namespace allot::matching
