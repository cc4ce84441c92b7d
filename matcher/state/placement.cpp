#include "matcher/state/placement.hpp"

namespace allot {

std::vector<Hold> holds_of(const Cluster& cluster, const Placement& placement) {
    std::vector<Hold> holds;
    holds.reserve(placement.matches.size());
    std::vector<char> covers(placement.matches.size());
    for (MatchId id = 0; id < placement.matches.size(); ++id) {
        const Match& match = placement.matches[id];
        const bool covered = match.parent != top_level && covers[match.parent] != 0;
        covers[id] = static_cast<char>(covered || match.use == Use::whole);
        if (covered || match.use == Use::slot)
            continue;
        holds.push_back({match.location, match.begin, match.end, match.use, match.amount});
        if (match.use == Use::whole && match.begin == 0)
            for (LocationId location = match.location + 1;
                 location < cluster.location(match.location).end; ++location)
                holds.push_back({location, 0, cluster.part({location, 0}).end, Use::whole});
    }
    return holds;
}

} // namespace allot
