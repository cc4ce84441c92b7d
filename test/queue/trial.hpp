#pragma once

#include "test/queue/scenario.hpp"

#include <string>

namespace allot::referee {

struct Verdict {
    std::string fault; ///< empty if the scheduler kept every promise
    std::string transcript;
    int guarantees_met = 0;
    std::string schedule; ///< the transcript's grants and refusals
};

/// Plays a scenario to a real scheduler. Afterwards it goes on submitting small jobs, and ends each
/// allocation in time, until all who were waiting have been served. It does so once more with only
/// a fresh look at the queue in place of each reload and restart, and the schedules must be the
/// same.
Verdict play(const Scenario& scenario);

/// Leaves out actions, and simplifies the others, for as long as some fault remains.
Scenario reduce(Scenario scenario);

} // namespace allot::referee
