#pragma once

#include "matcher/search/work.hpp"
#include "matcher/text/units.hpp"

#include <optional>
#include <span>
#include <vector>

namespace allot::matching {

/// How much of each of several demands one bin takes at once.
using Pattern = std::vector<Amount>;

/// Interchangeable bins, and the ways to fill one of them.
struct Supply {
    Amount bins = 0;
    std::span<const Pattern> patterns;
};

/// For each supply and each of its patterns, the number of bins to fill that way.
using Cover = std::vector<std::vector<Amount>>;

/// Gives bins patterns that add up to at least `demand`, preferring the earlier supplies; nothing
/// if that cannot be done. This is the cutting-stock problem. It is solved as an integer program
/// with a variable for each pattern, so the cost hardly depends on the number of bins.
std::optional<Cover> find_cover(std::span<const Supply> supplies, const Pattern& demand,
                                Work& work);

} // namespace allot::matching
