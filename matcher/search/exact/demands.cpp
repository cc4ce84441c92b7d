#include "matcher/search/exact/demands.hpp"

#include <algorithm>
#include <map>

namespace allot::matching {

Demands::Demands(Search& search, const Symmetry& symmetry, std::span<const Claim> claims)
    : search_(search) {
    constexpr MatchId anyone = top_level - 1;
    search.work.spend(4 + claims.size());
    std::map<std::pair<StepId, MatchId>, std::size_t> known;
    for (const Claim& claim : claims) {
        const std::pair key{symmetry.shape_of(claim.step),
                            search.plan[claim.step].has_rivals ? claim.parent : anyone};
        const auto [entry, is_new] = known.try_emplace(key, demands_.size());
        if (is_new)
            demands_.push_back({key.first, key.second});
        demands_[entry->second].claims.push_back(claim);
    }
    std::ranges::stable_sort(
        demands_, {}, [&](const Demand& demand) { return search.plan[demand.shape].ease(); });
}

void Demands::measure_in_grains(const Symmetry& symmetry) {
    for (Demand& demand : demands_)
        demand.grain = symmetry.grain_of(search_.plan[demand.shape]);
}

Pattern Demands::totals() const {
    Pattern totals;
    for (const Demand& demand : demands_) {
        Amount total = 0;
        for (const Claim& claim : std::span(demand.claims).subspan(demand.next))
            total = capped_sum(total, claim.count / demand.grain);
        totals.push_back(total);
    }
    return totals;
}

void Demands::identify(std::size_t index, Symmetry::Key& key) const {
    const Demand& demand = demands_[index];
    key.insert(key.end(), {demand.shape, demand.rivals_of, demand.grain});
}

std::vector<Claim> Demands::peek(const Pattern& pattern) const {
    std::vector<Claim> claims;
    for (std::size_t index = 0; index < size(); ++index) {
        const Demand& demand = demands_[index];
        Amount wanted = pattern[index] * demand.grain;
        for (auto at = demand.next; wanted > 0 && at < demand.claims.size(); ++at) {
            Claim claim = demand.claims[at];
            claim.count = std::min(claim.count, wanted);
            wanted -= claim.count;
            claims.push_back(claim);
        }
    }
    search_.work.spend(2 + size() / 8 + claims.size() / 2);
    return claims;
}

std::vector<Claim> Demands::take(const Pattern& pattern) {
    std::vector<Claim> claims = peek(pattern);
    for (std::size_t index = 0; index < size(); ++index) {
        Demand& demand = demands_[index];
        Amount wanted = pattern[index] * demand.grain;
        while (wanted > 0 && demand.next < demand.claims.size()) {
            Amount& left = demand.claims[demand.next].count;
            const Amount taken = std::min(left, wanted);
            wanted -= taken;
            if ((left -= taken) == 0)
                ++demand.next;
        }
    }
    return claims;
}

} // namespace allot::matching
