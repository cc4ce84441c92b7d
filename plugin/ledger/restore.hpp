#pragma once

#include "matcher/state/occupancy.hpp"
#include "plugin/ledger/promise.hpp"

#include <memory>
#include <span>
#include <vector>

namespace allot::plugin {

struct Restored {
    Holding holding;
    /// Null if the holding is exactly what was named.
    std::shared_ptr<const Promise> promise;
};

/// Finds the named matches of several allocations in what `occupancy` has free, on a cluster that
/// may have changed. Where there is too little for all, the earlier in the list come first.
/// The occupancy is left as it was, and can take all the results together.
std::vector<Restored> restore(std::span<const SavedMatches* const> allocations,
                              ResourceNames& names, Occupancy& occupancy);

} // namespace allot::plugin
