#pragma once

#include "plugin/holding/holding.hpp"

#include <memory>
#include <vector>

namespace allot::plugin {

/// How a Holding stores one host, with whatever serves that host alone, such as a slot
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
    std::shared_ptr<const HostResources> resources;
    /// The matches of the common portion that it hangs on.
    std::vector<MatchKey> attachments;
    /// Whether a change to other hosts leaves it as it is. That is so for a compute node that keeps
    /// its attachments alive by itself.
    bool is_independent = false;

    bool is_common() const { return host == no_location; }
};

/// Whether a match can run work. One that can keeps alive the matches above it.
bool can_run_work(const Cluster& cluster, const Match& match);

/// Divides the matches by host. The builder's hosts must be sorted. Matches of `common` stay in the
/// common portion, since hosts that the builder leaves out may hang on them.
Portions divide(const Cluster& cluster, const HoldingBuilder& builder, const Portion* common);

} // namespace allot::plugin
