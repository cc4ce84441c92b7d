#pragma once

#include "plugin/holding/holding.hpp"

#include <vector>

// Which portions of a holding a change may touch.

namespace allot::plugin {

/// Where a selection is looked for.
enum class Among : bool { held, lent };

/// Throws InputError if a host's name is ambiguous.
std::vector<bool> scope_of(const Cluster& cluster, const Holding& holding, const Selection& part,
                           Among among);

std::vector<bool> portions_on(const Portions& portions, std::vector<LocationId> hosts);

} // namespace allot::plugin
