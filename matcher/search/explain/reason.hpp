#pragma once

#include "matcher/search/search.hpp"

#include <string>

namespace allot::matching {

/// Says, with numbers, which part of the plan does not fit under the partial placement, which must
/// be empty. `is_busy` tells whether that is because of what other jobs hold.
std::string explain_refusal(Search& search, bool is_busy);

} // namespace allot::matching
