#pragma once

#include "matcher/search/bound.hpp"

#include <vector>

namespace allot::matching {

/// The first thing that keeps an instance of a step off a vertex.
struct Obstacle {
    enum class Kind {
        none,
        down,
        drained,
        job_constraint,
        own_constraint,
        in_use,
        pool_in_use, ///< of `type`, of which the step wants all
        shortage,    ///< of `type`, by totals
        no_room,     ///< for the step `inner`
        contended,   ///< its node requests need more nodes than suit them
    };

    Kind kind = Kind::none;
    TypeId type = no_type;
    StepId inner = 0;

    bool operator==(const Obstacle&) const = default;
};

/// The vertices that a step could land on, sorted by what stands in its way.
struct Survey {
    struct Tally {
        Obstacle obstacle;
        Amount vertices = 0;
        std::vector<Amount> free; ///< on those vertices, for each of the step's contents
    };

    TypeId type = no_type; ///< of the vertices
    Amount instances = 0;  ///< that fit
    Tally fitting;
    std::vector<Tally> obstructed; ///< the commonest first
    /// The vertices that are said to lack a pool have all else that they need.
    bool pools_came_last = true;
};

/// What a step contains, in the order to blame it: a node before its cores.
std::vector<Need> outermost_first(const Plan& plan, const Step& step);

/// For a step that lands on parts and contains nothing, the vertices are the locations with such
/// parts.
Survey survey(Search& search, StepId step, Bound::Detail detail);

} // namespace allot::matching
