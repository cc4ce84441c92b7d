#pragma once

#include "test/queue/scenario.hpp"

#include <string>

namespace allot::referee {

struct Verdict {
    std::string fault; ///< empty if the scheduler kept every promise
    std::string transcript;
    int guarantees_met = 0;
};

/// Plays a scenario to a real scheduler. Afterwards it goes on submitting small jobs, and ends each
/// allocation in time, until all who were waiting have been served.
Verdict play(const Scenario& scenario);

/// Leaves out actions, and simplifies the others, for as long as some fault remains.
Scenario reduce(Scenario scenario);

} // namespace allot::referee
