#include "matcher/search/solver.hpp"

#include "matcher/search/bound.hpp"
#include "matcher/search/exact/frontier.hpp"
#include "matcher/search/limits/shortcuts.hpp"
#include "matcher/search/links/gpu_sets.hpp"
#include "matcher/search/links/hop_search.hpp"

#include <utility>

namespace allot::matching {
namespace {

constexpr std::uint64_t steps_of_easy_growth = 4096;

/// The largest count that the request accepts and for which `fits(instances)`, given that its
/// minimum does and that there is room for at most `room` instances.
template <class Fits>
Amount largest_count(const Step& step, Amount room, Fits fits) {
    const Count& count = step.request->count;
    const Amount most = count.largest_up_to(std::max(count.min, room / step.unit));
    const Amount limit = largest_that(count.min, most, [&](Amount tried) {
        const Amount accepted = count.largest_up_to(tried);
        return accepted == count.min || fits(accepted * step.unit);
    });
    return count.largest_up_to(limit) * step.unit;
}

} // namespace

bool Solver::place(const Occupancy& occupancy, bool grows_ranges) {
    const Plan& plan = search_.plan;
    const bool has_ranges = grows_ranges && plan.has_ranges();
    const bool is_near = search_.footprint.zones(measure::near) != nullptr;
    has_searched_exactly_ = false;
    bool is_in_fewest = false;
    if (is_near && !has_ranges && search_.hops.cliques() == nullptr) {
        list_minimums();
        search_.work.attempt([&] {
            is_in_fewest = Shortcuts(search_, greedy_, all_unplaced_, occupancy).place_in_fewest();
        });
    }
    if (!is_in_fewest && !place_minimums(occupancy))
        return false;
    const StepId next = has_ranges ? grow_top_level_ranges() : plan.size();

    if (plan.jobspec().near == "switch" && use_fewer_hops())
        is_in_fewest = false;
    if (is_near && !is_in_fewest)
        use_fewer_zones();
    if (search_.policy == Policy::pack && search_.cluster_index.has_gpu_links())
        use_better_gpus();
    search_.hops.set(plan.jobspec().max_hops);
    if (next < plan.size())
        grow_other_ranges(next);
    return true;
}

void Solver::list_minimums() {
    const Plan& plan = search_.plan;
    all_unplaced_.clear();
    for (const StepId step : plan.children(plan[Plan::top]))
        all_unplaced_.push_back({step, top_level, plan[step].count});
}

bool Solver::place_minimums(const Occupancy& occupancy) {
    list_minimums();
    if (search_.hops.cliques() == nullptr)
        return place_anywhere(occupancy);
    return HopSearch(search_, greedy_, all_unplaced_, occupancy).place([&] {
        return place_anywhere(occupancy);
    });
}

bool Solver::place_anywhere(const Occupancy& occupancy) {
    search_.partial.start(occupancy);
    Bound by_classes(search_, Bound::Detail::classes);
    if (!by_classes.totals_allow(all_unplaced_, everywhere))
        return false;
    if (search_.footprint.is_limited()) {
        if (const auto placed = Shortcuts(search_, greedy_, all_unplaced_, occupancy).decide())
            return *placed;
    } else if (greedy_.place_first(all_unplaced_, everywhere)) {
        return true;
    }
    search_.partial.start(occupancy);
    has_searched_exactly_ = true;
    return by_classes.copies(Plan::top, everywhere) > 0 &&
           Bound(search_, Bound::Detail::parts).allows(all_unplaced_, everywhere) &&
           Exact(search_, greedy_).search(all_unplaced_, everywhere);
}

/// Until a range inside some match has grown, the others are free to move out of the way. Returns
/// the first such range.
StepId Solver::grow_top_level_ranges() {
    const Plan& plan = search_.plan;
    StepId id = Plan::top + 1;
    for (; id < plan.size() && (plan[id].parent == Plan::top || !plan[id].is_range); ++id)
        if (plan[id].is_range)
            grow_by_starting_over(id);
    return id;
}

/// Places the job anew, under conditions that are only a preference. If they cannot be met, or the
/// work runs out first, the placement stays as it was.
bool Solver::place_again() {
    const Occupancy& occupancy = search_.partial.base();
    PartialPlacement::Snapshot before = search_.partial.save();
    bool placed = false;
    search_.work.attempt([&] { placed = place_minimums(occupancy); });
    if (!placed)
        search_.partial.restore(occupancy, std::move(before));
    return placed;
}

/// Leaves the limit on hops at the least that the job can keep to. Returns whether it has moved.
bool Solver::use_fewer_hops() {
    HopLimit& hops = search_.hops;
    const std::optional<Amount> limit = hops.get();
    const std::vector<LocationId> hosts = hosts_used(search_);
    for (const Amount distance : hops.distances()) {
        if (limit && distance > *limit)
            break;
        hops.set(distance);
        if (hops.cliques() == nullptr || hops.cliques()->allow(hosts))
            return false;
        if (place_again())
            return true;
    }
    hops.set(limit);
    return false;
}

/// Goes to other hosts if that lets all sets be linked, though not to more `near` zones.
void Solver::use_better_gpus() {
    Plan& plan = search_.plan;
    if (plan.can_require_links() && !plan.requires_links() && !are_gpu_sets_linked(search_)) {
        FootprintCounter& footprint = search_.footprint;
        const Footprint limit = footprint.limit();
        Footprint as_near = limit;
        if (footprint.zones(measure::near) != nullptr)
            as_near[measure::near] = footprint.now()[measure::near];
        footprint.set_limit(as_near);
        plan.require_links(true);
        place_again();
        plan.require_links(false);
        footprint.set_limit(limit);
    }
    if (has_searched_exactly_)
        improve_gpu_sets(search_);
}

/// Asks for one zone fewer until that is refused. If the work runs out first, the best placement so
/// far stands, since `near` must never cost a job its grant.
void Solver::use_fewer_zones() {
    FootprintCounter& footprint = search_.footprint;
    if (footprint.now()[measure::near] <= 1)
        return;
    const Occupancy& occupancy = search_.partial.base();
    const Footprint limit = footprint.limit();
    PartialPlacement::Snapshot best;
    search_.work.attempt([&] {
        Footprint tighter = limit;
        do {
            best = search_.partial.save();
            tighter[measure::near] = footprint.now()[measure::near] - 1;
            footprint.set_limit(tighter);
        } while (tighter[measure::near] > 0 && place_minimums(occupancy));
    });
    footprint.set_limit(limit);
    search_.partial.restore(occupancy, std::move(best));
}

void Solver::grow_other_ranges(StepId first) {
    const Plan& plan = search_.plan;
    PartialPlacement& partial = search_.partial;
    Cliques::Regions clique;
    std::optional<Targets::Confinement> confinement;
    if (const Cliques* cliques = search_.hops.cliques())
        confinement.emplace(search_.targets, clique = cliques->around(hosts_used(search_)));
    Exact exact(search_, greedy_);
    for (StepId id = first; id < plan.size(); ++id) {
        const Step& step = plan[id];
        if (!step.is_range)
            continue;
        partial.reopen(step.whole_ancestors);
        if (step.parent == Plan::top)
            grow_in_place(id, top_level, everywhere, exact);
        const MatchId before = partial.matches().size();
        search_.work.spend_on_placing(before / 16);
        for (MatchId parent = 0; parent < before; ++parent) {
            const Vertex vertex{partial.matches()[parent].location,
                                partial.matches()[parent].begin};
            if (partial.step_of(parent) == step.parent &&
                plan.at(step.stands_in_for != 0 ? step.stands_in_for : id, vertex) == id)
                grow_in_place(id, parent, {vertex, step.is_outermost}, exact);
        }
    }
}

void Solver::grow_by_starting_over(StepId id) {
    const Occupancy& occupancy = search_.partial.base();
    const Step& step = search_.plan[id];
    const Amount room = Bound(search_, Bound::Detail::classes).room(id, everywhere).vertices;
    bool placed = true;
    const auto fits = [&](Amount count) {
        search_.plan.set_count(id, count);
        return placed = place_minimums(occupancy);
    };
    const Amount count = largest_count(step, room, fits);
    if (!placed || step.count != count)
        fits(count);
}

void Solver::grow_in_place(StepId id, MatchId parent, Scope scope, Exact& exact) {
    const Step& step = search_.plan[id];
    const Work::Mark before = search_.work.mark();
    const Amount room = Bound(search_, Bound::Detail::parts).room(id, scope).vertices;
    Amount placed = step.count;
    const auto add_up_to = [&](Amount count) {
        const Unplaced unplaced{id, parent, count - step.count};
        return exact.place({&unplaced, 1}, scope);
    };
    // A count is kept at once only if it is the first one tried, for then it is the largest.
    bool is_first = true;
    const Amount count = largest_count(step, capped_sum(step.count, room), [&](Amount tried) {
        if (!std::exchange(is_first, false))
            return search_.partial.probe([&] { return add_up_to(tried); });
        placed = add_up_to(tried) ? tried : placed;
        return placed == tried;
    });
    if (count != placed)
        add_up_to(count);
    // Every node of a wide job may have a range to grow, and that makes no one of them hard.
    if (search_.work.mark() - before <= steps_of_easy_growth)
        search_.work.forgive(before);
}

} // namespace allot::matching
