#include "matcher/write/match_tree.hpp"

#include <algorithm>
#include <numeric>

namespace allot {
namespace {

std::size_t family_of(MatchId parent) {
    return parent == top_level ? 0 : parent + 1;
}

} // namespace

MatchTree::MatchTree(const Placement& placement)
    : by_parent_(placement.matches.size()), starts_(placement.matches.size() + 2) {
    const std::vector<Match>& matches = placement.matches;
    std::iota(by_parent_.begin(), by_parent_.end(), 0);
    std::ranges::stable_sort(by_parent_, {}, [&](MatchId id) {
        return std::pair(family_of(matches[id].parent), matches[id].request);
    });
    for (const Match& match : matches)
        ++starts_[family_of(match.parent) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
}

std::span<const MatchId> MatchTree::children(MatchId parent) const {
    const std::size_t family = family_of(parent);
    return std::span(by_parent_).subspan(starts_[family], starts_[family + 1] - starts_[family]);
}

std::vector<bool> has_slot_below(const Placement& placement) {
    std::vector<bool> below(placement.matches.size());
    for (std::size_t id = placement.matches.size(); id-- > 0;) {
        const Match& match = placement.matches[id];
        if (match.parent != top_level && (match.use == Use::slot || below[id]))
            below[match.parent] = true;
    }
    return below;
}

} // namespace allot
