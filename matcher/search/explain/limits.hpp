#pragma once

#include "matcher/search/solver.hpp"

#include <optional>
#include <string>

namespace allot::matching {

/// Lifts all limits that a user can set.
Footprint anywhere_for(const Footprint& limit);

/// Whether the plan's minimums would fit under another limit. A search that does not finish counts
/// as a fit, which leaves the blame with what was lifted, since that is at least involved.
bool fits_under(const Footprint& wider, Search& search, Solver& solver, const Occupancy& occupancy);

struct LimitReason {
    std::string text;
    bool exceeds_most = false;
};

/// If the plan, which does not fit `occupancy`, would fit but for SearchOptions::most, `within` or
/// `spread`, says so. It searches again to find out.
std::optional<LimitReason> explain_limits(Search& search, Solver& solver,
                                          const Occupancy& occupancy, bool is_busy);

} // namespace allot::matching
