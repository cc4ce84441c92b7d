#include "matcher/search/bound.hpp"

#include "matcher/search/like_locations.hpp"

#include <algorithm>
#include <array>

namespace allot::matching {
namespace {

/// Each location is tried against each rival, so a longer list is left to the exact search.
constexpr std::size_t most_rivals_weighed = 256;

Amount times_within(Amount available, Amount each) {
    return available < each ? 0 : available == plenty ? plenty : available / each;
}

} // namespace

bool Bound::allows(std::span<const Unplaced> all_unplaced, Scope scope) {
    // Requests of one step come in runs, one for each copy of the slot around them.
    StepId weighed = Plan::top;
    Room left;
    return totals_allow(all_unplaced, scope) &&
           std::ranges::all_of(all_unplaced, [&](const Unplaced& unplaced) {
               if (unplaced.step != weighed)
                   left = room(weighed = unplaced.step, scope);
               left.instances -= unplaced.count;
               return left.vertices >= unplaced.count && left.instances >= 0;
           });
}

bool Bound::totals_allow(std::span<const Unplaced> all_unplaced, Scope scope) const {
    std::array<Amount, max_types> wanted; // Only the entries of `types` are set.
    TypeSet types = 0;
    for (const Unplaced& unplaced : all_unplaced) {
        for (const Need& need : search_.plan.needs(search_.plan[unplaced.step])) {
            const Amount before = includes(types, set_of(need.type)) ? wanted[need.type] : 0;
            wanted[need.type] = capped_sum(before, capped_product(need.amount, unplaced.count));
            types |= set_of(need.type);
        }
    }
    for (; types != 0; types &= types - 1)
        if (const TypeId type = std::countr_zero(types); wanted[type] > free_in(scope.vertex, type))
            return false;
    return true;
}

Room Bound::room(StepId id, Scope scope) {
    const Step& step = search_.plan[id];
    if (step.is_slot() && search_.targets.copy_lies_at(id, scope.vertex)) {
        const Amount count = copies(id, Search::inside(step, scope, scope.vertex));
        return {count, count};
    }
    Room total = room_on_location(id, scope);
    if (search_.has_locations_inside(scope.vertex))
        total.add(room_in_locations(id, scope.vertex.location));
    return total;
}

Room Bound::room_in_locations(StepId id, LocationId group) {
    Room total;
    if (detail_ == Detail::classes) {
        for_each_like(
            search_, id, id, group, ClassWalk::Which::with_enough, [&](const LikeLocations& like) {
                if (search_.has_enough(like.counters, search_.plan[id]))
                    total.add(room_on_location(id, {{like.example(), 0}, true}), like.count);
            });
        return total;
    }
    const LocationId end = search_.cluster.location(group).end;
    search_.work.spend((end - group) / 4);
    for (LocationId location = group + 1; location < end; ++location)
        total.add(room_on_location(id, {{location, 0}, true}));
    return total;
}

Room Bound::room_on_location(StepId id, Scope scope) {
    const Step& step = search_.plan[id];
    const LocationId location = scope.vertex.location;
    const LocationClass& locations = search_.classes().of(location);
    const bits::Word* mask =
        search_.has_enough(locations, step) ? search_.targets.on(id, location) : nullptr;
    if (mask == nullptr)
        return {};

    const PartId end = search_.end_of(scope.vertex);
    Room total;
    if (detail_ == Detail::classes) {
        if (scope.inclusive && bits::test(mask, 0))
            total = room_at(id, scope.vertex);
        total.add(room_by_counters(step, locations, bits::count(mask, 1, end)));
        return total;
    }
    search_.work.spend();
    const LoadView load = search_.partial.load(location);
    PartId part = scope.first_part();
    if (step.use == Use::drawn) {
        const Amount left = load.left_in(mask, part, end);
        return {left, left};
    }
    if (step.use == Use::whole && step.is_leaf() && part > 0) {
        const Amount unused = bits::count(mask, load.used(), part, end);
        return {unused, unused};
    }
    for (; (part = bits::next(mask, load.held(), part, end)) < end; ++part)
        total.add(room_at(id, {location, part}));
    return total;
}

/// Counters do not say how a location's free parts are arranged, so this assumes the best.
Room Bound::room_by_counters(const Step& step, const LocationClass& locations,
                             Amount targets) const {
    if (targets == 0)
        return {};
    Amount instances = step.use == Use::whole ? targets : plenty;
    if (step.share > 0) {
        const Amount unused = std::min(targets, locations.own(step.type));
        const Amount remainder = locations.own(search_.cluster_index.gpu_remainder);
        instances =
            unused * (whole_gpu / step.share) + (targets - unused) * (remainder / step.share);
    }
    for (const Need& need : search_.plan.needs(step))
        instances = std::min(instances, times_within(locations.own(need.type), need.amount));
    const bool takes_vertices = step.use == Use::whole || step.use == Use::shared;
    return {takes_vertices ? std::min(instances, targets) : instances, instances};
}

Room Bound::room_at(StepId id, Vertex vertex) {
    const Step& step = search_.plan[id];
    search_.work.spend();
    const bool is_open = detail_ == Detail::parts
                             ? search_.partial.is_open_to(step, vertex)
                             : (step.use != Use::whole && !step.needs_idle) ||
                                   search_.classes().of(vertex.location).is_idle();
    if (!is_open)
        return {};
    if (step.use == Use::drawn) {
        const Amount left = search_.partial.load(vertex.location).left(vertex.part);
        return {left, left};
    }
    if (step.share > 0)
        return {1, search_.partial.load(vertex.location).left(vertex.part) / step.share};
    const Amount count = copies(id, {vertex, false});
    const Amount one = std::min<Amount>(count, 1);
    if (step.is_slot())
        return {count, count};
    return {one, step.use == Use::whole || step.is_node ? one : count};
}

Amount Bound::copies(StepId id, Scope scope) {
    const Step& step = search_.plan[id];
    Amount count = plenty;
    for (const Need& need : search_.plan.contents(step))
        count = std::min(count, times_within(free_in(scope.vertex, need.type), need.amount));
    std::size_t node_requests = 0;
    for (const StepId child : search_.plan.children(step)) {
        if (count == 0)
            return 0;
        const Amount each = search_.plan[child].count;
        const Room found = room(search_.plan.at(child, scope.vertex), scope);
        count = found.vertices < each ? 0 : std::min(count, times_within(found.instances, each));
        node_requests += search_.plan[child].is_node;
    }
    if (count > 0 && node_requests > 1 && search_.has_locations_inside(scope.vertex))
        count = std::min(count, worst_contention(id, scope.vertex.location).copies());
    return count;
}

// Hall's condition, tested on each set of the hardest few requests. That is enough whenever a node
// that suits a harder request also suits the easier ones.
Bound::Contention Bound::worst_contention(StepId id, LocationId group) {
    std::vector<StepId> rivals;
    for (const StepId child : search_.plan.children(search_.plan[id]))
        if (search_.plan[child].is_node && rivals.size() < most_rivals_weighed)
            rivals.push_back(child);
    if (rivals.empty())
        return {};

    std::vector<Amount> first_suited(rivals.size() + 1);
    Bound by_class(search_, Detail::classes);
    for_each_like(
        search_, rivals[0], id, group, ClassWalk::Which::all, [&](const LikeLocations& like) {
            const auto suited = std::ranges::find_if(rivals, [&](StepId rival) {
                return search_.has_enough(like.counters, search_.plan[rival]) &&
                       by_class.room_on_location(rival, {{like.example(), 0}, true}).vertices > 0;
            });
            search_.work.spend((suited - rivals.begin()) / 4);
            first_suited[suited - rivals.begin()] += like.count;
        });

    Contention tightest;
    for (Contention contention{0, 0, 0}; contention.requests < rivals.size();) {
        contention.wanted =
            capped_sum(contention.wanted, search_.plan[rivals[contention.requests]].count);
        contention.suitable += first_suited[contention.requests++];
        if (contention.copies() < tightest.copies())
            tightest = contention;
    }
    return tightest;
}

Amount Bound::free_in(Vertex vertex, TypeId type) const {
    return detail_ == Detail::classes ? search_.classes().of(vertex.location).total(type)
                                      : search_.free_in(vertex, type);
}

} // namespace allot::matching
