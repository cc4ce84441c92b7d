#pragma once

#include "matcher/state/placement.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace allot {

enum class Verdict {
    granted,
    busy,       ///< does not fit now, but would fit an empty machine
    impossible, ///< would not fit an empty machine
    undecided,  ///< the search reached its work limit
    invalid,    ///< makes no sense on this cluster, such as a unit on a core
};

constexpr std::string_view name_of(Verdict verdict) {
    constexpr std::array names{"granted", "busy", "impossible", "undecided", "invalid"};
    return names[static_cast<std::size_t>(verdict)];
}

struct Outcome {
    Verdict verdict = Verdict::invalid;
    Placement placement;    ///< if granted
    std::string reason;     ///< otherwise
    std::uint64_t work = 0; ///< steps that the search counted
};

/// Chooses among valid placements, and never decides whether there is one.
enum class Policy {
    pack, ///< the leanest nodes, used nodes first, a slot within one NUMA domain
    low,  ///< the lowest numbers
};

struct SearchOptions {
    Policy policy = Policy::pack;
    std::uint64_t work_limit = 20'000'000;
};

} // namespace allot
