#pragma once

#include "test/proof/trial.hpp"

namespace allot::proof {

/// Cuts a scenario that ends in a Disagreement down until nothing more can go, and returns it as
/// a shell script that shows the fault with `allot match`.
std::string report(Scenario scenario);

} // namespace allot::proof
