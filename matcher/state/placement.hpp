#pragma once

#include "matcher/graph/cluster.hpp"

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace allot {

enum class Use : std::uint8_t {
    shared, ///< others may use the vertex too, but not hold it whole
    whole,  ///< the vertex and everything in it
    drawn,  ///< an amount of a pool, or a share of a GPU in millionths
    slot,   ///< a copy of a slot, which holds nothing itself
};

using MatchId = std::uint32_t;
inline constexpr MatchId top_level = std::numeric_limits<MatchId>::max();

/// What one request got under one enclosing match.
///
/// The vertices are parts `begin`, `parts[begin].end` and so on, up to `end`. There are several
/// only where a request without `with` took a run of neighbours whole. For a copy of a slot it is
/// the vertex that the copy lies in.
struct Match {
    MatchId parent = top_level; ///< always an earlier match
    std::uint32_t request = 0;  ///< its index in the enclosing list of the jobspec
    Use use = Use::shared;
    std::uint32_t label = 0; ///< if it has one: an index into Placement::labels
    LocationId location = 0;
    PartId begin = 0;
    PartId end = 0;
    Amount amount = 0; ///< drawn from a pool or a GPU

    /// A slot always has one. An amount of a pool has one if its request did, and then belongs to
    /// the slots of that label. Only slots use index 0.
    bool has_label() const { return use == Use::slot || label != 0; }
    bool operator==(const Match&) const = default;
};

/// A grant, as a tree shaped like the request. Matches of one parent come in no particular order.
struct Placement {
    std::vector<Match> matches;
    std::vector<std::string> labels;

    bool operator==(const Placement&) const = default;
};

/// What is taken of the parts of one location: a run of whole subtrees, or the one part `begin`.
/// Holding part 0 whole says nothing of the locations inside; each of those has a hold of its own.
struct Hold {
    LocationId location = 0;
    PartId begin = 0;
    PartId end = 0;
    Use use = Use::whole; ///< never `slot`
    Amount amount = 0;

    bool operator==(const Hold&) const = default;
};

inline Hold hold_on_all_of(const Cluster& cluster, LocationId host) {
    return {host, 0, cluster.part({host, 0}).end};
}

/// What a placement keeps from other jobs. Whatever lies inside a whole vertex is left out.
std::vector<Hold> holds_of(const Cluster& cluster, const Placement& placement);

} // namespace allot
