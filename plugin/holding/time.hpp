#pragma once

#include <limits>

namespace allot::plugin {

/// Seconds since 1970. Only plugin/serve reads a clock; everything else is told the time.
using Time = double;

inline constexpr Time never = std::numeric_limits<Time>::infinity();

} // namespace allot::plugin
