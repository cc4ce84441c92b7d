#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "plugin/calendar/totals.hpp"

#include <bitset>

namespace allot::plugin {

/// Locations, with many sharing one bit. Two masks with no bit in common have no location in
/// common.
using LocationMask = std::bitset<256>;

inline std::size_t bit_of(LocationId location) {
    return location % LocationMask().size();
}

/// What every placement of a jobspec needs, so that most waiters can be passed over with no match.
struct Demand {
    Totals total;
    Totals on_one_host;
    Amount gpu_share = 0;                          ///< the largest that it needs of any one GPU
    LocationMask locations = LocationMask().set(); ///< it uses no others
};

Demand demand_of(const Jobspec& jobspec, const ClusterIndex& index);

/// Whether the request takes its vertices whole, and not shared.
inline bool is_exclusive(const Request& request, bool in_slot) {
    return request.share == 0 && request.exclusive.value_or(in_slot || request.with.empty());
}

/// The least that one enclosing match gets: vertices, or the amount of a pool.
Amount least_amount(const Request& request, const Type& type);

} // namespace allot::plugin
