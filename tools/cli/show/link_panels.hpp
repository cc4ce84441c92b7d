#pragma once

#include "tools/cli/show/location_state.hpp"

namespace allot::cli {

/// Adds to `picture` the links and feeds that concern `hosts`, and their panels. Unless `all`, like
/// rows are folded and long panels cut short.
void add_links(const std::vector<LocationId>& hosts, const LocationState& root, bool all,
               Picture& picture);

} // namespace allot::cli
