#pragma once

#include "tools/cli/replay/simulation.hpp"

#include <string>

namespace allot::cli {

/// SVG: the share of cores in use, and the length of the queue, over time.
std::string plot(const Replay& replay);

} // namespace allot::cli
