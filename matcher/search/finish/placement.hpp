#pragma once

#include "matcher/search/search.hpp"

namespace allot::matching {

/// The placement that a finished search stands for, with all that the search could leave for later.
Placement finished_placement(Search& search);

} // namespace allot::matching
