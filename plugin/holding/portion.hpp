#pragma once

#include "matcher/write/holdings.hpp"
#include "plugin/holding/owned_resources.hpp"
#include "plugin/holding/size.hpp"

#include <memory>
#include <span>
#include <vector>

namespace allot::plugin {

struct Loan {
    Time due = 0;
    std::vector<Hold> holds; ///< sorted
};

/// A host's place in an allocation's node list. Positions start at 1, and may have gaps.
struct HostPosition {
    LocationId host = 0;
    std::int64_t position = 0;

    auto operator<=>(const HostPosition&) const = default;
};

/// What an allocation owns of one host, with whatever serves that host alone, such as a slot
/// around it and that slot's rack storage. The *common* portion has the matches that serve several
/// hosts or none. A portion never changes, so holdings share them.
struct Portion {
    LocationId host = no_location; ///< `no_location` for the common portion
    std::int64_t position = 0;     ///< 0 for the common portion
    /// In the order of their keys. Only `parent_key` says what they hang on.
    std::vector<OwnedMatch> matches;

    // The rest follows from the matches, and saves visiting them again.
    std::vector<Hold> holds; ///< sorted; not what is lent
    std::vector<Loan> loans; ///< the earliest first
    Size size;
    Size held_size;
    std::int64_t slots = 0; ///< those that are held, and have no slot of this portion inside
    /// What is held on the host, or null if nothing is or the host is down. Like hosts share it.
    std::shared_ptr<const Resources> resources;
    /// The matches of the common portion that it hangs on.
    std::vector<MatchKey> attachments;
    /// Whether a change to other hosts leaves it as it is. That is so for a compute node that keeps
    /// its attachments alive by itself.
    bool is_independent = false;

    bool is_common() const { return host == no_location; }
};

/// In the order of their positions.
using Portions = std::vector<std::shared_ptr<const Portion>>;

/// Whether a match can run work. One that can keeps alive the matches above it.
bool can_run_work(const Cluster& cluster, const Match& match);

/// Divides `owned` by host. `positions` is sorted and has every host; of two for one host, the
/// first counts. Matches of `common` stay in the common portion, since hosts that `owned` leaves
/// out may hang on them.
Portions divide(const Cluster& cluster, const OwnedResources& owned,
                std::span<const HostPosition> positions, const Portion* common);

} // namespace allot::plugin
