#include "matcher/search/exact/demands.hpp"

#include <algorithm>
#include <map>

namespace allot::matching {

Demands::Demands(Search& search, const Symmetry& symmetry, std::span<const Unplaced> all_unplaced)
    : search_(search) {
    constexpr MatchId anyone = top_level - 1;
    search.work.spend(4 + all_unplaced.size());
    std::map<std::pair<StepId, MatchId>, std::size_t> known;
    for (const Unplaced& unplaced : all_unplaced) {
        const std::pair key{symmetry.shape_of(unplaced.step),
                            search.plan[unplaced.step].has_rivals ? unplaced.parent : anyone};
        const auto [entry, is_new] = known.try_emplace(key, demands_.size());
        if (is_new)
            demands_.push_back({key.first, key.second});
        demands_[entry->second].all_unplaced.push_back(unplaced);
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
        for (const Unplaced& unplaced : std::span(demand.all_unplaced).subspan(demand.next))
            total = capped_sum(total, unplaced.count / demand.grain);
        totals.push_back(total);
    }
    return totals;
}

void Demands::identify(std::size_t index, Symmetry::Key& key) const {
    const Demand& demand = demands_[index];
    key.insert(key.end(), {demand.shape, demand.rivals_of, demand.grain});
}

std::vector<Unplaced> Demands::peek(const Pattern& pattern) const {
    std::vector<Unplaced> all_unplaced;
    for (std::size_t index = 0; index < size(); ++index) {
        const Demand& demand = demands_[index];
        Amount wanted = pattern[index] * demand.grain;
        for (auto at = demand.next; wanted > 0 && at < demand.all_unplaced.size(); ++at) {
            Unplaced unplaced = demand.all_unplaced[at];
            unplaced.count = std::min(unplaced.count, wanted);
            wanted -= unplaced.count;
            all_unplaced.push_back(unplaced);
        }
    }
    search_.work.spend(2 + size() / 8 + all_unplaced.size() / 2);
    return all_unplaced;
}

std::vector<Unplaced> Demands::take(const Pattern& pattern) {
    std::vector<Unplaced> all_unplaced = peek(pattern);
    for (std::size_t index = 0; index < size(); ++index) {
        Demand& demand = demands_[index];
        Amount wanted = pattern[index] * demand.grain;
        while (wanted > 0 && demand.next < demand.all_unplaced.size()) {
            Amount& left = demand.all_unplaced[demand.next].count;
            const Amount taken = std::min(left, wanted);
            wanted -= taken;
            if ((left -= taken) == 0)
                ++demand.next;
        }
    }
    return all_unplaced;
}

} // namespace allot::matching
