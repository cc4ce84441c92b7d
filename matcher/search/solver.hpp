#pragma once

#include "matcher/search/exact/exact.hpp"
#include "matcher/search/greedy.hpp"
#include "matcher/search/search.hpp"

#include <vector>

namespace allot::matching {

/// Decides a plan, by the cheapest technique that can, and grows its ranges.
class Solver {
public:
    explicit Solver(Search& search) : search_(search), greedy_(search) {}

    /// Places the plan over `occupancy` if that is possible: its minimums and its top-level
    /// ranges, then `near` and well linked, and then with its other ranges grown.
    bool place(const Occupancy& occupancy, bool grows_ranges);

    /// Starts a partial placement over `occupancy`, and places every minimum in it if that is
    /// possible.
    bool place_minimums(const Occupancy& occupancy);

private:
    void list_minimums();
    bool place_anywhere(const Occupancy& occupancy);
    bool place_again();
    StepId grow_top_level_ranges();
    bool use_fewer_hops();
    void use_fewer_zones();
    void use_better_gpus();
    void grow_other_ranges(StepId first);
    void grow_by_starting_over(StepId id);
    void grow_in_place(StepId id, MatchId parent, Scope scope, Exact& exact);

    Search& search_;
    Greedy greedy_;
    std::vector<Unplaced> all_unplaced_;
    bool has_searched_exactly_ = false;
};

} // namespace allot::matching
