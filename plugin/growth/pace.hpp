#pragma once

#include "plugin/growth/ask.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {

/// Learns how long to hold on. Whenever nodes are asked for soon after others were let go, it holds
/// on twice as long, so a program that keeps changing its mind makes few jobs.
class Pace {
public:
    /// How long an ask stays open that nobody wants any more.
    double patience() const { return patience_; }
    /// Waiting for a node again would cost about as much as it did this time.
    double linger_after(double waited) const { return std::max({waited, patience_, shortest}); }
    /// For which nodes are asked, however short the work that waits.
    double least_seconds() const { return least_seconds_; }

    /// An ask was withdrawn or a node given back, for want of work.
    void note_letting_go(Time now) { let_go_at_ = now; }
    /// A node that was asked for so long has become too short for the work that still came.
    void note_too_short(double seconds) { least_seconds_ = std::max(least_seconds_, 2 * seconds); }
    void note_ask(Time now) {
        if (let_go_at_ != never)
            patience_ = now - std::exchange(let_go_at_, never) < longest
                            ? std::clamp(2 * patience_, shortest, longest)
                            : patience_ / 2;
    }

private:
    static constexpr double shortest = 2;
    static constexpr double longest = 60;

    double patience_ = 0;
    double least_seconds_ = 0;
    Time let_go_at_ = never;
};

} // namespace allot::plugin
