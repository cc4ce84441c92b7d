#pragma once

#include "matcher/search/search.hpp"

// The GPUs that a partial placement gives each request under each enclosing match.

namespace allot::matching {

bool are_gpu_sets_linked(const Search& search);

/// Exchanges GPUs for free ones of the same host, until no set can be better linked that way.
/// Greedy placement has no need of it, but the exact search takes any GPUs that fit.
void improve_gpu_sets(Search& search);

} // namespace allot::matching
