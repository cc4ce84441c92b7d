#pragma once

#include <condition_variable>
#include <ctime>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace allot::allotd {

/// Lines on standard error, each with the time in UTC. Any thread may write. A thread of its own
/// passes them on, so that no caller waits for a disk, or for a reader that has stopped.
class Log {
public:
    /// Levels are ALLOT_LOG_*. Lines less severe than `level` are dropped.
    explicit Log(int level) : level_(level), writer_(&Log::pass_on, this) {}
    Log(const Log&) = delete;
    Log& operator=(const Log&) = delete;
    /// Writes what is left.
    ~Log();

    void write(int level, std::string_view line) noexcept;

private:
    void append(int level, std::string_view line);
    void pass_on();

    const int level_;
    std::mutex mutex_;
    std::condition_variable has_news_;
    std::string backlog_;
    std::size_t dropped_ = 0;
    bool is_closing_ = false;
    std::time_t stamped_at_ = 0;
    std::string stamp_;
    std::thread writer_;
};

} // namespace allot::allotd
