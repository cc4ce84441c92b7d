#include "matcher/search/links/gpu_choice.hpp"

#include <bit>

namespace allot::matching {
namespace {

/// More than there are sets of 16 GPUs. Past it, the best so far stands.
constexpr int most_sets_weighed = 20'000;

Amount strength_to(const GpuLinks& links, std::size_t gpu, GpuSet others) {
    Amount sum = 0;
    for (others &= links.neighbours(gpu); others != 0; others &= others - 1)
        sum += links.strength(gpu, std::countr_zero(others));
    return sum;
}

/// Extends `chosen` by `count` of `left` in every way that `may_add(gpu, chosen)` allows, the
/// lowest first, until `visit` returns true.
template <class MayAdd, class Visit>
bool any_set(GpuSet chosen, GpuSet left, Amount count, const MayAdd& may_add, const Visit& visit) {
    if (count == 0)
        return visit(chosen);
    while (std::popcount(left) >= count) {
        const int gpu = std::countr_zero(left);
        left &= left - 1;
        if (may_add(gpu, chosen) &&
            any_set(chosen | only_gpu(gpu), left, count - 1, may_add, visit))
            return true;
    }
    return false;
}

} // namespace

LinkRank GpuOffer::rank_with(GpuSet more) const {
    const GpuSet gpus = own | more;
    if (std::has_single_bit(gpus))
        return {true, 0, -strength_to(links, std::countr_zero(gpus), free)};
    LinkRank rank{true, plenty, 0};
    for (GpuSet rest = gpus; rest != 0; rest &= rest - 1)
        for (GpuSet others = rest & (rest - 1); others != 0; others &= others - 1) {
            const Amount strength =
                links.strength(std::countr_zero(rest), std::countr_zero(others));
            rank.narrowest = std::min(rank.narrowest, strength);
            rank.total += strength;
        }
    rank.is_linked = rank.narrowest > 0 || links.are_linked(gpus);
    return rank;
}

GpuSet GpuOffer::best(Amount count) const {
    const auto cut_of = [&](GpuSet gpus) {
        Amount cut = 0;
        for (GpuSet rest = gpus; rest != 0; rest &= rest - 1)
            cut += strength_to(links, std::countr_zero(rest), free & ~gpus);
        return cut;
    };
    const auto is_first_of_twins = [&](int gpu, GpuSet chosen) {
        return (links.earlier_twins(gpu) & open & ~chosen) == 0;
    };
    GpuSet best = 0;
    LinkRank best_rank;
    int weighed = 0;
    any_set(0, open, count, is_first_of_twins, [&](GpuSet gpus) {
        const LinkRank rank = rank_with(gpus);
        if (best == 0 || rank > best_rank || (rank == best_rank && cut_of(gpus) < cut_of(best))) {
            best = gpus;
            best_rank = rank;
        }
        return ++weighed == most_sets_weighed;
    });
    return best;
}

bool GpuOffer::any_linked(Amount count, Work& work,
                          const std::function<bool(GpuSet)>& visit) const {
    return any_set(
        0, open, count, [](int, GpuSet) { return true; },
        [&](GpuSet gpus) {
            work.spend();
            return links.are_linked(own | gpus) && visit(gpus);
        });
}

GpuOffer offer_to(Search& search, const Unplaced& unplaced, Scope scope) {
    const LocationId host = scope.vertex.location;
    const LoadView load = search.partial.load(host);
    const GpuLinks& links = load.tables().gpu_links;
    GpuOffer offer{links};
    if (const bits::Word* targets = search.targets.on(unplaced.step, host)) {
        offer.free = load.free_gpus(load.tables().mask(search.cluster_index.gpu));
        offer.open = load.free_gpus(targets) &
                     gpus_in(links, scope.first_part(), search.end_of(scope.vertex));
    }
    const Step& step = search.plan[unplaced.step];
    search.partial.for_each_rival(host, [&](const Match& rival) {
        if (rival.parent == unplaced.parent && rival.request == step.index)
            offer.own |= gpus_in(links, rival.begin, rival.end);
    });
    return offer;
}

GpuSet gpus_in(const GpuLinks& links, PartId begin, PartId end) {
    GpuSet gpus = 0;
    for (std::size_t nth = 0; nth < links.parts().size(); ++nth)
        gpus |= links.parts()[nth] >= begin && links.parts()[nth] < end ? only_gpu(nth) : 0;
    return gpus;
}

void add_gpus(Search& search, const Unplaced& unplaced, LocationId host, GpuSet gpus) {
    const std::span<const PartId> parts = search.cluster_index.tables(host).gpu_links.parts();
    for (; gpus != 0; gpus &= gpus - 1) {
        const Vertex gpu{host, parts[std::countr_zero(gpus)]};
        search.partial.add_run(unplaced, gpu, search.end_of(gpu));
    }
}

} // namespace allot::matching
