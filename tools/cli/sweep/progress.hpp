#pragma once

#include "tools/events/loop.hpp"
#include "tools/process/backoff.hpp"

#include <deque>

namespace allot::cli {

struct SweepCounts {
    std::int64_t all = 0;
    std::int64_t done_before = 0; ///< in earlier runs
    std::int64_t succeeded = 0;
    std::int64_t failed = 0;
    std::int64_t running = 0;

    std::int64_t left() const { return all - done_before - succeeded - failed; }
};

/// Says on standard error how far a sweep has come: in a bar on a terminal, and else in lines that
/// come ever more seldom.
class SweepProgress {
public:
    SweepProgress(events::Loop& loop, const SweepCounts& counts);

    /// Call it before anything else is printed.
    void erase_bar();
    /// Names the failures, with their accounts, and sums up.
    void finish(const std::vector<std::string>& failures, const std::string& journal);

private:
    using Clock = std::chrono::steady_clock;

    void show();
    std::string text();

    const SweepCounts& counts_;
    const bool is_terminal_;
    const Clock::time_point began_ = Clock::now();
    process::Backoff pauses_;
    events::Alarm due_;
    std::deque<std::pair<Clock::time_point, std::int64_t>> samples_; ///< of how many were left
    bool shows_bar_ = false;
};

} // namespace allot::cli
