#include "matcher/search/greedy.hpp"

#include "matcher/search/links/gpu_choice.hpp"

#include <algorithm>

namespace allot::matching {

bool Greedy::place(std::span<const Unplaced> all_unplaced, Scope scope) {
    is_first_attempt_ = false;
    region_ = {};
    return place_all(all_unplaced, scope);
}

bool Greedy::place_first(std::span<const Unplaced> all_unplaced, Scope scope, Region region) {
    is_first_attempt_ = true;
    region_ = region;
    return place_all(all_unplaced, scope);
}

bool Greedy::place_all(std::span<const Unplaced> all_unplaced, Scope scope) {
    ++round_;
    is_in_domain_ = false;
    if (cursors_.size() < search_.plan.size())
        cursors_.resize(search_.plan.size());
    return std::ranges::all_of(all_unplaced,
                               [&](const Unplaced& unplaced) { return place(unplaced, scope); });
}

bool Greedy::place(Unplaced unplaced, Scope scope) {
    if (search_.plan[unplaced.step].is_slot() &&
        search_.targets.copy_lies_at(unplaced.step, scope.vertex)) {
        place_on_vertex(unplaced, scope, scope.vertex);
    } else {
        place_on_location(unplaced, scope);
        if (unplaced.count > 0 && search_.has_locations_inside(scope.vertex))
            place_in_locations(unplaced, scope.vertex.location);
    }
    return unplaced.count == 0;
}

void Greedy::place_in_locations(Unplaced& unplaced, LocationId group) {
    Cursor& cursor = cursors_[search_.plan[unplaced.step].first_twin];
    if (cursor.round != round_)
        cursor.host_cache.forget();
    if (cursor.round != round_ || cursor.group != group) {
        cursor.locations.start(search_, unplaced.step, group, region_.locations);
        cursor.round = round_;
        cursor.group = group;
        cursor.exhausted = 0;
    }
    // A location that only a sibling keeps this request from may still suit the next copy.
    const bool remember = !search_.plan[unplaced.step].has_rivals;
    for (std::size_t nth = cursor.exhausted; unplaced.count > 0; ++nth) {
        const Work::Mark before = search_.work.mark();
        const Amount wanted = unplaced.count;
        const LocationId location = cursor.locations.at(nth);
        if (location == no_location)
            return;
        if (remember)
            cursor.exhausted = nth;
        if (search_.footprint.would_crowd(location))
            continue;
        if (HostPlacementCache::applies_to(search_, location))
            place_through_cache(unplaced, location, cursor.host_cache);
        else
            place_on_location(unplaced, {{location, 0}, true});
        if (unplaced.count < wanted)
            note_progress(before);
    }
}

void Greedy::place_through_cache(Unplaced& unplaced, LocationId location,
                                 HostPlacementCache& host_cache) {
    if (host_cache.follow(search_, unplaced, location))
        return;
    const MatchId first = search_.partial.matches().size();
    const Amount wanted = unplaced.count;
    place_on_location(unplaced, {{location, 0}, true});
    const bool was_the_last = unplaced.count == 0 && unplaced.parent == top_level;
    if (!was_the_last)
        host_cache.set(search_, location, unplaced, wanted - unplaced.count, first);
}

void Greedy::place_on_location(Unplaced& unplaced, Scope scope) {
    const Step& step = search_.plan[unplaced.step];
    const LocationId location = scope.vertex.location;
    const bits::Word* mask = search_.targets.on(unplaced.step, location);
    search_.work.spend();
    if (mask == nullptr || search_.partial.base().is_drained(location))
        return;
    if (region_.part != 0)
        scope = in_region(step, scope);
    if (step.share > 0)
        return take_share(unplaced, scope, mask);
    if (step.use == Use::drawn)
        return draw_from_pools(unplaced, scope, mask);
    if (step.takes_whole_gpus && (must_link(search_, step, location) ||
                                  (search_.policy == Policy::pack &&
                                   search_.cluster_index.tables(location).gpu_links.is_uneven())))
        return take_gpus(unplaced, scope);
    if (step.use == Use::whole && step.is_leaf() &&
        !includes(search_.cluster_index.location_types(), step.names))
        return take_runs(unplaced, scope, mask);

    const PartId end = search_.end_of(scope.vertex);
    for (PartId part = scope.first_part(); unplaced.count > 0; ++part) {
        part = bits::next(mask, search_.partial.load(location).held(), part, end);
        if (part == end)
            return;
        if (search_.partial.is_open_to(unplaced, {location, part}))
            place_on_vertex(unplaced, scope, {location, part});
    }
}

void Greedy::draw_from_pools(Unplaced& unplaced, Scope scope, const bits::Word* mask) {
    const LocationId location = scope.vertex.location;
    const PartId end = search_.end_of(scope.vertex);
    const TypeSet takes_all = search_.plan[unplaced.step].takes_all;
    if (takes_all != 0 && !search_.partial.has_all_of(takes_all, search_.classes().of(location)))
        return;
    for (PartId pool = scope.first_part(); unplaced.count > 0; ++pool) {
        const LoadView load = search_.partial.load(location);
        pool = load.next_with_room(mask, pool, end);
        if (pool == end)
            return;
        const Amount amount = std::min(unplaced.count, load.left(pool));
        search_.partial.add_amount(unplaced, {location, pool}, amount);
        unplaced.count -= amount;
    }
}

void Greedy::take_runs(Unplaced& unplaced, Scope scope, const bits::Word* mask) {
    const LocationId location = scope.vertex.location;
    const PartId end = search_.end_of(scope.vertex);
    for (PartId part = scope.first_part(); unplaced.count > 0;) {
        const LoadView load = search_.partial.load(location);
        const PartId first = bits::next(mask, load.used(), part, end);
        if (first == end)
            return;
        const LayoutTables::PartInfo& info = load.tables().parts[first];
        const PartId stride = info.end - first;
        PartId stop =
            std::min<PartId>(end, first + stride * std::min<Amount>(info.alike, unplaced.count));
        stop = bits::next(load.used(), info.end, stop);
        stop = bits::next(load.tables().mask(info.type), mask, info.end, stop);
        const PartId taken = (stop - first) / stride;
        unplaced.count -= taken;
        part = first + taken * stride;
        search_.partial.add_run(unplaced, {location, first}, part);
    }
}

/// Links count for more than keeping to a NUMA domain.
void Greedy::take_gpus(Unplaced& unplaced, Scope scope) {
    const LocationId host = scope.vertex.location;
    const GpuOffer offer = offer_to(search_, unplaced, scope);
    const Amount count = std::min<Amount>(unplaced.count, std::popcount(offer.open));
    if (count == 0)
        return;
    const GpuSet gpus = offer.best(count);
    const LinkRank rank = offer.rank_with(gpus);
    if (must_link(search_, search_.plan[unplaced.step], host) &&
        (count < unplaced.count || !rank.is_linked))
        return;
    if (is_in_domain_)
        if (const GpuOffer anywhere = offer_to(search_, unplaced, {{host, 0}});
            anywhere.rank_with(anywhere.best(count)) > rank)
            return;
    add_gpus(search_, unplaced, host, gpus);
    unplaced.count -= count;
}

/// Takes the fullest card that has room, so that shares fill one card before they open the next.
void Greedy::take_share(Unplaced& unplaced, Scope scope, const bits::Word* mask) {
    const LocationId location = scope.vertex.location;
    const LoadView load = search_.partial.load(location);
    const Amount share = search_.plan[unplaced.step].share;
    const auto fullest_in = [&](PartId begin, PartId end) {
        std::pair<Amount, PartId> fullest{plenty, 0};
        bits::for_each(mask, load.held(), begin, end, [&](PartId gpu) {
            if (load.left(gpu) >= share)
                fullest = std::min(fullest, {load.left(gpu), gpu});
        });
        return fullest;
    };
    const auto [left, gpu] = fullest_in(scope.first_part(), search_.end_of(scope.vertex));
    if (left == plenty ||
        (is_in_domain_ && left == whole_gpu && fullest_in(1, load.tables().size()).first < left))
        return;
    search_.partial.open(unplaced, {location, gpu});
    --unplaced.count;
}

void Greedy::place_on_vertex(Unplaced& unplaced, Scope scope, Vertex vertex) {
    const Step& step = search_.plan[unplaced.step];
    const auto has_enough = [&](const Need& need) {
        return search_.free_in(vertex, need.type) >= need.amount;
    };
    const auto place_one = [&] {
        const MatchId match = search_.partial.open(unplaced, vertex);
        if (!place_contents(unplaced.step, match, Search::inside(step, scope, vertex)))
            return false;
        search_.partial.close(match);
        return true;
    };
    const Work::Mark before = search_.work.mark();
    while (std::ranges::all_of(search_.plan.contents(step), has_enough) &&
           search_.partial.attempt(place_one)) {
        note_progress(before);
        if (--unplaced.count == 0 || !step.is_slot())
            return;
    }
}

bool Greedy::place_contents(StepId id, MatchId match, Scope scope) {
    const Step& step = search_.plan[id];
    const LocationId location = scope.vertex.location;
    if (search_.policy == Policy::pack && scope.vertex.part == 0 && !step.has_slots &&
        !search_.has_locations_inside(scope.vertex) && !scope.inclusive && region_.part == 0)
        for (const PartId domain : search_.cluster_index.tables(location).domains)
            if (place_in_domain(id, match, {location, domain}))
                return true;
    return std::ranges::all_of(search_.plan.children(step), [&](StepId child) {
        child = search_.plan.at(child, scope.vertex);
        return place({child, match, search_.plan[child].count}, scope);
    });
}

bool Greedy::place_in_domain(StepId id, MatchId match, Vertex domain) {
    const Step& step = search_.plan[id];
    const auto has_enough = [&](const Need& need) {
        return search_.free_in(nearest_with(need.type, domain), need.type) >= need.amount;
    };
    const auto place_child = [&](StepId child) {
        const Step& inner = search_.plan[child];
        const Vertex scope =
            inner.request->nearest ? Vertex{domain.location} : nearest_with(inner.type, domain);
        is_in_domain_ = true;
        const bool placed = place({child, match, inner.count}, {scope, false});
        is_in_domain_ = false;
        return placed;
    };
    return std::ranges::all_of(search_.plan.contents(step), has_enough) &&
           search_.partial.attempt(
               [&] { return std::ranges::all_of(search_.plan.children(step), place_child); });
}

/// What no NUMA domain has, such as a drive wired to a socket, is taken from as close as it gets.
Vertex Greedy::nearest_with(TypeId type, Vertex domain) const {
    const LayoutTables& tables = search_.cluster_index.tables(domain.location);
    while (domain.part != 0 &&
           !includes(tables.found_in[tables.parts[domain.part].type], set_of(type)))
        domain.part = tables.parts[domain.part].parent;
    return domain;
}

/// Narrows a scope around the region's part to that part, for whatever such a part can hold.
Scope Greedy::in_region(const Step& step, Scope scope) const {
    const Vertex part{region_.locations.front(), region_.part};
    const TypeId type = search_.cluster_index.type_of(part);
    const bool narrows =
        scope.vertex.location == part.location && scope.vertex.part < part.part &&
        part.part < search_.end_of(scope.vertex) && !step.is_slot() &&
        includes(search_.cluster_index.found_in(type) | set_of(type), step.names) &&
        !includes(search_.cluster_index.found_in(step.type), set_of(type));
    return narrows ? Scope{part, true} : scope;
}

void Greedy::note_progress(Work::Mark since) {
    if (is_first_attempt_)
        search_.work.forgive(since);
}

} // namespace allot::matching
