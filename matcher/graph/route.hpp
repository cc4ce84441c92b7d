#pragma once

#include "matcher/text/units.hpp"

#include <algorithm>
#include <limits>

namespace allot {

/// The way between two hosts, or two GPUs. By default it is the way from one to itself.
struct Route {
    static constexpr Amount unlimited = std::numeric_limits<Amount>::max();

    Amount hops = 0;              ///< the switches on the way, and the GPUs that pass data on
    Amount bandwidth = unlimited; ///< of its narrowest link, in Mb/s; 0 if that is unknown

    bool operator==(const Route&) const = default;
};

inline Route worst_of(Route a, Route b) {
    return {std::max(a.hops, b.hops), std::min(a.bandwidth, b.bandwidth)};
}

} // namespace allot
