#pragma once

#include "matcher/search/search.hpp"

#include <string>

namespace allot::matching {

/// "; the most memory that any GPU has is 16GiB", for the first comparison of the plan that nothing
/// passes; else empty.
std::string describe_failed_comparison(const Search& search);

} // namespace allot::matching
