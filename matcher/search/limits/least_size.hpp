#pragma once

#include "matcher/search/search.hpp"

#include <optional>

// What a plan needs wherever it is placed, by arithmetic on the plan alone.

namespace allot::matching {

/// A lower bound on the measure `nodes`, `cores` or `gpus`.
Amount least_size(const Search& search, measure::Id id);

/// A type of which the job needs more than any zone has that is a part of a host, if `within`
/// names such zones.
std::optional<Need> too_much_for_one_part(const Search& search);

/// Whether one of these, or the number of zones that there are for `spread`, rules the plan out.
bool is_past_a_limit(const Search& search);

/// How many different nodes the plan's `node` requests take.
Amount nodes_asked_for(const Plan& plan);

} // namespace allot::matching
