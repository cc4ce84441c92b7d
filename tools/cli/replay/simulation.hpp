#pragma once

#include "plugin/config/configuration.hpp"
#include "plugin/queue/settings.hpp"
#include "tools/cli/replay/trace.hpp"

#include <functional>
#include <optional>

namespace allot::cli {

/// What became of a trace.
struct Replay {
    struct JobOutcome {
        std::optional<double> start; ///< none if it was refused
        double end = 0;
        bool is_elastic = false;
    };
    /// Holds from `time` until the next.
    struct Sample {
        double time = 0;
        std::int64_t cores_in_use = 0;
        std::int64_t waiting = 0;
    };

    std::vector<JobOutcome> jobs; ///< one for each of the trace's
    std::vector<Sample> samples;
    std::int64_t cores = 0; ///< of the cluster
};

/// Runs the jobs through the scheduler on a simulated clock. `elastic_share` of those that need
/// several nodes run on anything from half of them to all, at a speed in proportion.
/// `progress` is told how many jobs have been submitted.
Replay simulate(const Trace& trace, plugin::Configuration configuration, plugin::Settings settings,
                double elastic_share, const std::function<void(std::size_t)>& progress);

} // namespace allot::cli
