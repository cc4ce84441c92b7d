#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace allot::cli {

/// A job of a log in the Standard Workload Format. Times are in the log's seconds.
struct LoggedJob {
    std::int64_t number = 0;
    double submit = 0;
    double run = 0; ///< at most `limit`
    double limit = 0;
    std::int64_t cores = 0;
};

struct Trace {
    std::vector<LoggedJob> jobs; ///< in order of submission
    std::int64_t skipped = 0;    ///< for want of a positive size, run time or limit
    bool has_limits = true;      ///< if the log has none, each job's limit is its run time
};

/// Throws InputError, which names the file and the line.
Trace read_trace(const std::string& path);

} // namespace allot::cli
