#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace allot::process {

/// Pauses between tries, each twice as long as the one before, up to a limit.
class Backoff {
public:
    using Pause = std::chrono::milliseconds;

    constexpr Backoff(Pause first, Pause longest)
        : first_(first), longest_(longest), next_(first) {}

    Pause next() { return std::exchange(next_, std::min(2 * next_, longest_)); }
    void reset() { next_ = first_; }

private:
    Pause first_;
    Pause longest_;
    Pause next_;
};

} // namespace allot::process
