#pragma once

#include "tools/wire/messages.hpp"

namespace allot::cli {

/// Decides whether a task that has not succeeded is run again.
class Attempts {
public:
    /// How often, by default, after a lost node or the like. It may be the task that kills nodes.
    static constexpr std::int64_t after_interruption = 3;

    Attempts(std::int64_t retries, std::int64_t reruns) : retries_(retries), reruns_(reruns) {}

    /// If so, this counts the attempt in `task`, which is then to be submitted again.
    bool is_to_run_again(wire::Submit& task, const wire::Finished& outcome);

private:
    std::int64_t retries_; ///< that are left after failures of its own
    std::int64_t reruns_;  ///< and after interruptions
};

} // namespace allot::cli
