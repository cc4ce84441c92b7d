#pragma once

#include "matcher/state/placement.hpp"
#include "matcher/text/limits.hpp"
#include "plugin/holding/time.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace allot::plugin {

/// Identifies a match within its allocation, whatever else is added or released. Keys start at 1,
/// and a match's key is greater than its parent's.
using MatchKey = std::uint64_t;

/// The `request` of a match that nobody asked for, but that came with a vertex held whole. It
/// sorts after every real request.
inline constexpr std::uint32_t leftover = limits::requests;

/// The most that can be drawn from a vertex: a pool's size, all of a GPU, or else 0.
Amount capacity_of(const Cluster& cluster, Vertex vertex);

/// Whether the vertices of `inner` lie in those of `outer`.
bool contains(const Cluster& cluster, const Match& outer, const Match& inner);

/// Such as rack storage that was asked for with the slots of one label.
inline bool is_labelled_amount(const Match& match) {
    return match.use == Use::drawn && match.has_label();
}

struct OwnedMatch : Match {
    MatchKey key = 0;
    MatchKey parent_key = 0; ///< 0 at the top level
    /// At the top level, it is the same for all that came with one grant. Elsewhere it is 0.
    MatchKey grant = 0;
    /// When its loan is due, or 0 if it is held. All that lies under a lent match is lent too.
    Time lent_until = 0;

    bool is_leftover() const { return request == leftover && parent_key != 0; }
    bool operator==(const OwnedMatch&) const = default;
};

/// A host's place in an allocation's node list. Positions start at 1, and may have gaps.
struct HostPosition {
    LocationId host = 0;
    std::int64_t position = 0;

    auto operator<=>(const HostPosition&) const = default;
};

/// Where a Holding is made: its matches as one tree that can be edited, in the order of their keys.
/// Lent matches keep their place in the tree, so they come back into the slots that they left.
struct HoldingBuilder {
    std::vector<OwnedMatch> matches;
    std::vector<std::string> labels;
    /// Must have each host of the matches, and may have others. Of two for one host, the lower
    /// counts.
    std::vector<HostPosition> hosts;
    /// For each portion of the holding that it was opened from, whether its matches are here.
    /// Leaving out the rest keeps the cost of a change apart from how many slots they have.
    std::vector<bool> includes;
    MatchKey next_key = 1;

    MatchId size() const { return matches.size(); }
    bool is_lent(MatchId id) const { return matches[id].lent_until != 0; }
    /// The index of a label for a match of that use. The label is added if it is new.
    std::uint32_t label_id(const std::string& label, Use use);
    /// Gives the match a new key.
    MatchId add(const Match& match, Time lent_until);
    /// Adds a grant. Its top-level requests are numbered from `first_request` on.
    void append(const Placement& grant, std::uint32_t first_request);
    /// Removes the other matches. Each that stays hangs on its nearest ancestor that stays.
    void keep_only(const std::vector<bool>& keep);
    /// Makes a core whole again if it was split into threads and has them all back.
    void rejoin_cores(const Cluster& cluster);
};

} // namespace allot::plugin
