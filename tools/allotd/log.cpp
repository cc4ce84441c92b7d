#include "tools/allotd/log.hpp"

#include "include/allot.h"

#include <fmt/chrono.h>

#include <chrono>
#include <cstdio>
#include <utility>

namespace allot::allotd {
namespace {

/// Lines are dropped, and counted, while standard error is this far behind.
constexpr std::size_t most_backlog = std::size_t{4} << 20;
/// Lines that come this close together share one system call.
constexpr std::chrono::milliseconds between_writes{10};

const char* severity(int level) {
    if (level <= ALLOT_LOG_ERROR)
        return "error: ";
    return level == ALLOT_LOG_WARNING ? "warning: " : "";
}

} // namespace

Log::~Log() {
    std::unique_lock lock(mutex_);
    is_closing_ = true;
    lock.unlock();
    has_news_.notify_one();
    writer_.join();
}

void Log::write(int level, std::string_view line) noexcept {
    if (level > level_)
        return;
    const std::scoped_lock lock(mutex_);
    if (backlog_.size() < most_backlog)
        append(level, line);
    else
        ++dropped_;
    has_news_.notify_one();
}

void Log::append(int level, std::string_view line) {
    if (const std::time_t now = std::time(nullptr); now != std::exchange(stamped_at_, now))
        stamp_ = fmt::format("{:%FT%TZ} ", fmt::gmtime(now));
    backlog_.append(stamp_).append(severity(level)).append(line).push_back('\n');
}

void Log::pass_on() {
    std::string lines;
    for (bool is_last = false; !is_last; lines.clear()) {
        std::unique_lock lock(mutex_);
        has_news_.wait(lock, [&] { return is_closing_ || !backlog_.empty(); });
        if (const std::size_t dropped = std::exchange(dropped_, 0))
            append(ALLOT_LOG_WARNING, fmt::format("{} lines of the log were dropped", dropped));
        lines.swap(backlog_);
        is_last = is_closing_;
        lock.unlock();
        // A log that cannot be written must not stop the allocator.
        std::fwrite(lines.data(), 1, lines.size(), stderr);
        std::this_thread::sleep_for(between_writes);
    }
}

} // namespace allot::allotd
