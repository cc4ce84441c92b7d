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

    /// Starts a partial placement over `occupancy`, and places every minimum in it if that is
    /// possible.
    bool place_minimums(const Occupancy& occupancy);

    /// Grows the ranges of a partial placement that has its minimums.
    void grow_ranges();

private:
    void grow_by_starting_over(StepId id);
    void grow_in_place(StepId id, MatchId parent, Scope scope, Exact& exact);

    Search& search_;
    Greedy greedy_;
    std::vector<Unplaced> all_unplaced_;
};

} // namespace allot::matching
