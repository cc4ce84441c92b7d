#pragma once

#include "matcher/state/placement.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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
    /// The refusal is due to SearchOptions::most: without it, the job would fit the machine that
    /// the verdict speaks of, which is the empty one if the verdict is `impossible`.
    bool exceeds_most = false;
};

/// Chooses among valid placements, and never decides whether there is one.
enum class Policy {
    pack, ///< the leanest nodes, used nodes first, a slot within one NUMA domain
    low,  ///< the lowest numbers
};

/// The most that one placement may use. A negative number is no limit. A host, core or GPU counts
/// once if the placement uses any of it.
struct SizeLimit {
    std::int64_t nodes = -1;
    std::int64_t cores = -1;
    std::int64_t gpus = -1;
    /// Hosts that do not count as nodes, because the allocation to be extended has them. Sorted.
    std::vector<LocationId> own_hosts;
};

/// What to find out about a job that does not fit.
enum class OnRefusal {
    judge,   ///< whether it is `busy` or `impossible`, and why
    explain, ///< only why; the caller knows that it is `busy`
    nothing, ///< it may be called `busy`, with no reason, even if it is `impossible`
};

struct SearchOptions {
    Policy policy = Policy::pack;
    /// Steps that place something at the first attempt do not count, up to 20 million of them.
    std::uint64_t work_limit = 20'000'000;
    /// Holds on the empty machine too, so a job that needs more than this is `impossible`.
    SizeLimit most;
    OnRefusal on_refusal = OnRefusal::judge;
    bool grows_ranges = true; ///< if not, each range gets its minimum
};

} // namespace allot
