#pragma once

#include <memory>
#include <string_view>

namespace spdlog {
class logger;
} // namespace spdlog

namespace allot::allotd {

/// Lines on standard error, each with the time in UTC. Any thread may write, and none waits for a
/// disk, or for a reader that has stopped.
class Log {
public:
    /// Levels are ALLOT_LOG_*. Lines less severe than `level` are dropped.
    explicit Log(int level);
    Log(const Log&) = delete;
    Log& operator=(const Log&) = delete;
    /// Writes what is left, unless standard error takes seconds to accept it.
    ~Log();

    void write(int level, std::string_view line) noexcept;

private:
    const int level_;
    std::shared_ptr<void> writer_thread_;
    std::shared_ptr<spdlog::logger> logger_;
};

} // namespace allot::allotd
