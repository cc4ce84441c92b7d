#include "matcher/search/finish/whole_pools.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace allot::matching {
namespace {

/// The matches of one request under one parent.
using Taker = std::vector<MatchId>;

struct Pool {
    PartId part;
    Amount left;
};

/// What is left of a host's pools, with the takers' tokens given back.
std::vector<Pool> pools_left(Search& search, const std::vector<Match>& matches,
                             std::span<const Taker> takers) {
    const LocationId host = matches[takers[0][0]].location;
    const Step& step = search.plan[search.partial.step_of(takers[0][0])];
    search.partial.reopen(step.whole_ancestors);
    const LoadView load = search.partial.load(host);
    std::vector<Pool> pools;
    bits::for_each(load.tables().mask(step.type), load.held(), 0, load.tables().size(),
                   [&](PartId part) {
                       pools.push_back({part, load.left(part)});
                   });
    for (const Taker& taker : takers)
        for (const MatchId id : taker)
            std::ranges::find(pools, matches[id].begin, &Pool::part)->left += matches[id].amount;
    std::erase_if(pools, [](const Pool& pool) { return pool.left == 0; });
    return pools;
}

/// Takers and pools are both in order, which tends to give a slot the memory next to its cores.
void divide(std::vector<Pool> pools, std::span<const Taker> takers, Amount grain,
            std::vector<Match>& matches) {
    Amount left = 0;
    for (const Pool& pool : pools)
        left += pool.left;
    auto pool = pools.begin();
    for (Amount others = std::ssize(takers); const Taker& taker : takers) {
        Amount wanted = others == 1 ? left : left / grain / others * grain;
        left -= wanted;
        --others;
        for (const MatchId id : taker)
            matches[id].amount = 0;
        for (std::size_t nth = 0; wanted > 0; ++nth) {
            Match piece = matches[taker.front()];
            piece.begin = pool->part;
            piece.end = pool->part + 1;
            piece.amount = std::min(wanted, pool->left);
            (nth < taker.size() ? matches[taker[nth]] : matches.emplace_back()) = piece;
            wanted -= piece.amount;
            if ((pool->left -= piece.amount) == 0)
                ++pool;
        }
    }
}

} // namespace

void divide_whole_pools(Search& search, std::vector<Match>& matches) {
    using Host = std::tuple<std::uint32_t, LocationId, TypeId>; // By depth, to reopen seldom.
    std::map<Host, std::map<std::pair<MatchId, StepId>, Taker>> by_host;
    for (MatchId id = 0; id < matches.size(); ++id) {
        const StepId step_id = search.partial.step_of(id);
        if (const Step& step = search.plan[step_id]; step.request->takes_all)
            by_host[{step.whole_ancestors, matches[id].location, step.type}]
                   [{matches[id].parent, step_id}]
                       .push_back(id);
    }
    for (auto& [host, by_request] : by_host) {
        std::vector<Taker> takers;
        takers.reserve(by_request.size());
        for (auto& [request, taker] : by_request)
            takers.push_back(std::move(taker));
        const Amount grain = search.plan[search.partial.step_of(takers[0][0])].unit;
        divide(pools_left(search, matches, takers), takers, grain, matches);
    }
}

} // namespace allot::matching
