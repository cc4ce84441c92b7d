#pragma once

#include "plugin/ledger/ledger.hpp"

#include <span>
#include <vector>

namespace allot::plugin {

/// Resources that may be free, but are spoken for: lent ones, and those planned for the oldest
/// waiter. Whoever would still have them when they are needed is kept off them.
struct Guard {
    std::span<const Hold> holds; ///< sorted
    Number keeper = 0;
    Time needed_at = never;
    bool is_loan = false;

    std::string reason(Time now) const;
};

using Guards = std::vector<Guard>;

/// Holds what is free of the guarded resources while it lasts, so that a match passes them by.
class Fence {
public:
    Fence(Occupancy& occupancy, const Guards& guards);
    /// Only on the locations of the sorted `holds`, which is all that it takes to test those.
    Fence(Occupancy& occupancy, const Guards& guards, std::span<const Hold> holds);
    Fence(const Fence&) = delete;
    Fence& operator=(const Fence&) = delete;
    ~Fence() { occupancy_.give_back(taken_); }

private:
    void take(std::span<const Hold> holds);

    Occupancy& occupancy_;
    std::vector<Hold> taken_;
};

/// The guard most likely to be in the way of `holds`. There must be one.
const Guard& in_the_way(const Guards& guards, std::span<const Hold> holds);

} // namespace allot::plugin
