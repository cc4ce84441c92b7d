#pragma once

#include "matcher/state/placement.hpp"

#include <span>
#include <vector>

namespace allot {

/// Leads down a placement, whose matches know only their parents.
class MatchTree {
public:
    explicit MatchTree(const Placement& placement);

    /// Of a match or of `top_level`, in the order of their requests.
    std::span<const MatchId> children(MatchId parent) const;

private:
    std::vector<MatchId> by_parent_;
    std::vector<std::uint32_t> starts_; ///< into `by_parent_`: the top level's, then each match's
};

/// For each match, whether a copy of a slot lies anywhere below it.
std::vector<bool> has_slot_below(const Placement& placement);

} // namespace allot
