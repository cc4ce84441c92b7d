#pragma once

#include "matcher/search/exact/cover.hpp"

#include <functional>
#include <vector>

namespace allot::matching {

/// The largest value in [low, high] that `holds`, which it does for `low` and up to some point.
/// Tries `high` first, because it usually comes from a bound that is tight.
template <class Holds>
Amount largest_that(Amount low, Amount high, Holds holds) {
    for (Amount tried = high; low < high; tried = high - (high - low) / 2)
        if (holds(tried))
            low = tried;
        else
            high = tried - 1;
    return low;
}

/// What one bin can take. Whatever is less than a pattern that fits also fits.
struct Bin {
    Pattern most;                                ///< of each demand alone; may be too high
    std::function<bool(const Pattern&)> may_fit; ///< quick, and false only if it does not
    std::function<bool(const Pattern&)> fits;
};

/// The patterns that fit and that nothing can be added to, in ascending order.
std::vector<Pattern> frontier_of(const Bin& bin);

} // namespace allot::matching
