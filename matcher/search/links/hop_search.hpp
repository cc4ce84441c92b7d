#pragma once

#include "matcher/search/greedy.hpp"

#include <functional>

namespace allot::matching {

/// The hosts that the partial placement uses, or holds as part of a group. They may repeat.
std::vector<LocationId> hosts_used(const Search& search);

/// Places a job within the limit on hops, by trying one clique after another.
class HopSearch {
public:
    /// The limit must have cliques.
    HopSearch(Search& search, Greedy& greedy, std::span<const Unplaced> job, const Occupancy& now)
        : search_(search), greedy_(greedy), job_(job), now_(now), cliques_(*search.hops.cliques()) {
    }

    /// `place_anywhere` starts over, and decides the job with no regard to hops.
    bool place(const std::function<bool()>& place_anywhere);

private:
    using Regions = std::span<const LocationId>;
    using Visit = std::function<bool(Regions)>;

    bool any_clique(const Visit& visit) const;
    bool any_by_class(ClassIndex::Level level, const Visit& visit) const;
    bool could_hold(Regions regions) const;
    bool find_zones(Regions regions);
    bool are_idle_cliques_alike() const;

    Search& search_;
    Greedy& greedy_;
    std::span<const Unplaced> job_;
    const Occupancy& now_;
    const Cliques& cliques_;
    std::vector<LocationId> zones_;
};

} // namespace allot::matching
