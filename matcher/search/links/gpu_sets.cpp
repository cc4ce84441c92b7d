#include "matcher/search/links/gpu_sets.hpp"

#include "matcher/search/links/gpu_choice.hpp"

#include <bit>
#include <map>

namespace allot::matching {
namespace {

struct PlacedSet {
    Unplaced request{};
    std::vector<MatchId> matches;
    GpuSet gpus = 0;
};

/// By how many whole vertices they lie in, and by host.
using PlacedSets = std::map<std::pair<std::uint32_t, LocationId>, std::vector<PlacedSet>>;

template <class Wanted>
PlacedSets placed_sets(const Search& search, Wanted wanted) {
    PlacedSets all;
    const std::vector<Match>& matches = search.partial.matches();
    for (MatchId id = 0; id < matches.size(); ++id) {
        const Match& match = matches[id];
        const StepId step = search.partial.step_of(id);
        const GpuLinks& links = search.cluster_index.tables(match.location).gpu_links;
        if (!wanted(search.plan[step], links))
            continue;
        std::vector<PlacedSet>& sets = all[{search.plan[step].whole_ancestors, match.location}];
        auto set = std::ranges::find_if(sets, [&](const PlacedSet& known) {
            return known.request.step == step && known.request.parent == match.parent;
        });
        if (set == sets.end())
            set = sets.insert(set, PlacedSet{{step, match.parent, 0}});
        set->matches.push_back(id);
        set->gpus |= gpus_in(links, match.begin, match.end);
    }
    return all;
}

/// Changes the sets of one host. The partial placement is left as it is.
class SetImprover {
public:
    SetImprover(Search& search, LocationId host)
        : search_(search), host_(host), links_(search.cluster_index.tables(host).gpu_links),
          free_(search.partial.load(host).free_gpus(
              search.cluster_index.tables(host).mask(search.cluster_index.gpu))) {}

    /// A single GPU's rank depends on the others, so those move only once, and first.
    void improve(std::vector<PlacedSet>& sets) {
        for (PlacedSet& set : sets)
            if (set.matches.size() == 1)
                improve(set);
        for (bool has_changed = true; std::exchange(has_changed, false);)
            for (PlacedSet& set : sets)
                has_changed |= set.matches.size() > 1 && improve(set);
    }

private:
    bool improve(PlacedSet& set) {
        const GpuOffer offer{links_, 0, (free_ | set.gpus) & allowed(set.request),
                             free_ | set.gpus};
        const GpuSet best = offer.best(std::ssize(set.matches));
        if (offer.rank_with(best) <= offer.rank_with(set.gpus))
            return false;
        free_ = offer.free & ~best;
        set.gpus = best;
        return true;
    }

    GpuSet allowed(const Unplaced& request) const {
        GpuSet gpus = 0;
        for (std::size_t nth = 0; nth < links_.parts().size(); ++nth)
            if (search_.targets.include(request.step, {host_, links_.parts()[nth]}))
                gpus |= only_gpu(nth);
        if (request.parent == top_level)
            return gpus;
        const Match& around = search_.partial.matches()[request.parent];
        return around.location == host_ ? gpus & gpus_in(links_, around.begin, around.end) : gpus;
    }

    Search& search_;
    LocationId host_;
    const GpuLinks& links_;
    GpuSet free_;
};

} // namespace

bool are_gpu_sets_linked(const Search& search) {
    const auto may_be_apart = [](const Step& step, const GpuLinks& links) {
        return step.is_gpu_set && !links.is_complete();
    };
    for (const auto& [place, sets] : placed_sets(search, may_be_apart))
        for (const PlacedSet& set : sets)
            if (!search.cluster_index.tables(place.second).gpu_links.are_linked(set.gpus))
                return false;
    return true;
}

void improve_gpu_sets(Search& search) {
    // Another GPU might lie in another NUMA domain.
    for (const measure::Id id : {measure::within, measure::near})
        if (const Zones* zones = search.footprint.zones(id); zones != nullptr && zones->has_parts())
            return;
    const auto may_improve = [&](const Step& step, const GpuLinks& links) {
        return links.is_uneven() && step.takes_whole_gpus &&
               (step.is_gpu_set || step.request->count.max == 1);
    };
    std::vector<std::pair<MatchId, PartId>> moves;
    for (auto& [place, sets] : placed_sets(search, may_improve)) {
        const auto [depth, host] = place;
        search.partial.reopen(depth);
        SetImprover(search, host).improve(sets);
        for (PlacedSet& set : sets)
            for (const MatchId match : set.matches) {
                const GpuLinks& links = search.cluster_index.tables(host).gpu_links;
                moves.emplace_back(match, links.parts()[std::countr_zero(set.gpus)]);
                set.gpus &= set.gpus - 1;
            }
    }
    search.partial.move(moves);
}

} // namespace allot::matching
