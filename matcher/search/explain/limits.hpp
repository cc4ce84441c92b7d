#pragma once

#include "matcher/search/solver.hpp"

#include <optional>
#include <string>

namespace allot::matching {

struct LimitReason {
    std::string text;
    bool exceeds_most = false;
};

/// If the plan, which does not fit `occupancy`, would fit but for SearchOptions::most, `within` or
/// `spread`, says so. It searches again to find out.
std::optional<LimitReason> explain_limits(Search& search, Solver& solver,
                                          const Occupancy& occupancy, bool is_busy);

} // namespace allot::matching
