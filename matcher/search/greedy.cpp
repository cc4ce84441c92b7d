#include "matcher/search/greedy.hpp"

#include <algorithm>

namespace allot::matching {

bool Greedy::place(std::span<const Claim> claims, Scope scope) {
    ++round_;
    if (cursors_.size() < search_.plan.size())
        cursors_.resize(search_.plan.size());
    return std::ranges::all_of(claims, [&](const Claim& claim) { return place(claim, scope); });
}

bool Greedy::place(Claim claim, Scope scope) {
    if (search_.plan[claim.step].is_slot() &&
        search_.targets.copy_lies_at(claim.step, scope.vertex)) {
        place_on_vertex(claim, scope, scope.vertex);
    } else {
        place_on_site(claim, scope);
        if (claim.count > 0 && search_.has_sites_inside(scope.vertex))
            place_in_sites(claim, scope.vertex.site);
    }
    return claim.count == 0;
}

void Greedy::place_in_sites(Claim& claim, SiteId group) {
    Cursor& cursor = cursors_[search_.plan[claim.step].first_twin];
    if (cursor.round != round_)
        cursor.precedent.forget();
    if (cursor.round != round_ || cursor.group != group) {
        cursor.sites.start(search_, claim.step, group);
        cursor.round = round_;
        cursor.group = group;
        cursor.exhausted = 0;
    }
    // A site that only siblings keep this claim from is still good for the next copy.
    const bool remember = !search_.plan[claim.step].has_rivals;
    for (std::size_t nth = cursor.exhausted; claim.count > 0; ++nth) {
        const SiteId site = cursor.sites.at(nth);
        if (site == no_site)
            return;
        if (remember)
            cursor.exhausted = nth;
        if (Precedent::applies_to(search_, site))
            place_by_precedent(claim, site, cursor.precedent);
        else
            place_on_site(claim, {{site, 0}, true});
    }
}

void Greedy::place_by_precedent(Claim& claim, SiteId site, Precedent& precedent) {
    if (precedent.follow(search_, claim, site))
        return;
    const MatchId first = search_.draft.matches().size();
    const Amount wanted = claim.count;
    place_on_site(claim, {{site, 0}, true});
    const bool was_the_last = claim.count == 0 && claim.parent == top_level;
    if (!was_the_last)
        precedent.set(search_, site, claim, wanted - claim.count, first);
}

void Greedy::place_on_site(Claim& claim, Scope scope) {
    const Step& step = search_.plan[claim.step];
    const SiteId site = scope.vertex.site;
    const bits::Word* mask = search_.targets.on(claim.step, site);
    search_.work.spend();
    if (mask == nullptr || search_.draft.base().is_drained(site))
        return;
    if (step.use == Use::drawn)
        return draw_from_pools(claim, scope, mask);
    if (step.use == Use::whole && step.is_leaf() &&
        !includes(search_.atlas.site_types(), step.names))
        return take_runs(claim, scope, mask);

    const PartId end = search_.end_of(scope.vertex);
    for (PartId part = scope.first_part(); claim.count > 0; ++part) {
        part = bits::next(mask, search_.draft.load(site).held(), part, end);
        if (part == end)
            return;
        if (search_.draft.is_open_to(claim, {site, part}))
            place_on_vertex(claim, scope, {site, part});
    }
}

void Greedy::draw_from_pools(Claim& claim, Scope scope, const bits::Word* mask) {
    const SiteId site = scope.vertex.site;
    const PartId end = search_.end_of(scope.vertex);
    for (PartId pool = scope.first_part(); claim.count > 0; ++pool) {
        const LoadView load = search_.draft.load(site);
        pool = load.next_with_room(mask, pool, end);
        if (pool == end)
            return;
        const Amount amount = std::min(claim.count, load.left(pool));
        search_.draft.add_amount(claim, {site, pool}, amount);
        claim.count -= amount;
    }
}

void Greedy::take_runs(Claim& claim, Scope scope, const bits::Word* mask) {
    const SiteId site = scope.vertex.site;
    const PartId end = search_.end_of(scope.vertex);
    for (PartId part = scope.first_part(); claim.count > 0;) {
        const LoadView load = search_.draft.load(site);
        const PartId first = bits::next(mask, load.used(), part, end);
        if (first == end)
            return;
        const Anatomy::Organ& organ = load.anatomy().parts[first];
        const PartId stride = organ.end - first;
        PartId stop =
            std::min<PartId>(end, first + stride * std::min<Amount>(organ.alike, claim.count));
        stop = bits::next(load.used(), organ.end, stop);
        stop = bits::next(load.anatomy().mask(organ.type), mask, organ.end, stop);
        const PartId taken = (stop - first) / stride;
        claim.count -= taken;
        part = first + taken * stride;
        search_.draft.add_run(claim, {site, first}, part);
    }
}

void Greedy::place_on_vertex(Claim& claim, Scope scope, Vertex vertex) {
    const Step& step = search_.plan[claim.step];
    const auto has_enough = [&](const Need& need) {
        return search_.free_in(vertex, need.type) >= need.amount;
    };
    const auto place_one = [&] {
        const MatchId match = search_.draft.open(claim, vertex);
        if (!place_contents(claim.step, match, Search::inside(step, scope, vertex)))
            return false;
        search_.draft.close(match);
        return true;
    };
    while (std::ranges::all_of(search_.plan.contents(step), has_enough) &&
           search_.draft.attempt(place_one))
        if (--claim.count == 0 || !step.is_slot())
            return;
}

bool Greedy::place_contents(StepId id, MatchId match, Scope scope) {
    const Step& step = search_.plan[id];
    const SiteId site = scope.vertex.site;
    if (search_.policy == Policy::pack && scope.vertex.part == 0 && !step.has_slots &&
        !search_.has_sites_inside(scope.vertex) && !scope.inclusive)
        for (const PartId domain : search_.atlas.anatomy(site).domains)
            if (place_in_domain(id, match, {site, domain}))
                return true;
    return std::ranges::all_of(search_.plan.children(step), [&](StepId child) {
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
        return place({child, match, inner.count}, {nearest_with(inner.type, domain), false});
    };
    return std::ranges::all_of(search_.plan.contents(step), has_enough) &&
           search_.draft.attempt(
               [&] { return std::ranges::all_of(search_.plan.children(step), place_child); });
}

/// What no NUMA domain has, such as a drive wired to a socket, is taken from as close as it gets.
Vertex Greedy::nearest_with(TypeId type, Vertex domain) const {
    const Anatomy& anatomy = search_.atlas.anatomy(domain.site);
    while (domain.part != 0 &&
           !includes(anatomy.found_in[anatomy.parts[domain.part].type], set_of(type)))
        domain.part = anatomy.parts[domain.part].parent;
    return domain;
}

} // namespace allot::matching
