#include "matcher/search/finish/placement.hpp"

#include "matcher/search/finish/nearest.hpp"
#include "matcher/search/finish/repeats.hpp"
#include "matcher/search/finish/whole_pools.hpp"

namespace allot::matching {

namespace {

void erase_empty_amounts(std::vector<Match>& matches) {
    std::vector<MatchId> moved_to(matches.size());
    MatchId kept = 0;
    for (MatchId id = 0; id < matches.size(); ++id) {
        Match match = matches[id];
        if (match.parent != top_level)
            match.parent = moved_to[match.parent];
        moved_to[id] = kept;
        if (match.use != Use::drawn || match.amount > 0)
            matches[kept++] = match;
    }
    matches.resize(kept);
}

} // namespace

Placement finished_placement(Search& search) {
    const Plan& plan = search.plan;
    std::vector<Match> matches = search.partial.matches();
    if (plan.has_nearest())
        move_to_nearest(search, matches);
    for (MatchId id = 0; plan.opens_nodes() && id < matches.size(); ++id)
        if (plan[search.partial.step_of(id)].needs_idle)
            matches[id].use = Use::whole;
    if (plan[Plan::top].takes_all != 0)
        divide_whole_pools(search, matches);
    if (plan.has_repeats())
        matches = with_repeats(search, matches);
    if (plan[Plan::top].takes_all != 0)
        erase_empty_amounts(matches);
    return {std::move(matches), plan.labels()};
}

} // namespace allot::matching
