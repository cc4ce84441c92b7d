#pragma once

#include "matcher/state/placement.hpp"
#include "test/proof/limits.hpp"
#include "test/proof/rules.hpp"

namespace allot::proof {

/// One vertex of a placement, or one copy of a slot.
struct Pick {
    int parent = outside;      ///< an earlier pick
    std::uint32_t request = 0; ///< its index in the enclosing list
    Use use = Use::shared;
    int vertex = 0; ///< for a copy, one that it lies in
    std::int64_t amount = 0;
    std::string label;
};

using Picks = std::vector<Pick>;

/// The first rule that `picks` breaks as a grant of `job` beside `load`; empty if it breaks none.
std::string broken_rule(const Tree& tree, const Load& load, const Limits& limits, const Choice& job,
                        const Picks& picks);

void add_to_load(const Tree& tree, const Pick& pick, Load& load);

} // namespace allot::proof
