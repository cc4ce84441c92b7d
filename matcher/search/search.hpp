#pragma once

#include "matcher/search/draft.hpp"
#include "matcher/search/outcome.hpp"
#include "matcher/search/plan.hpp"
#include "matcher/search/targets.hpp"
#include "matcher/search/work.hpp"

namespace allot::matching {

/// What every technique works on. Its parts refer to one another, so it stays where it is made.
struct Search {
    explicit Search(const Occupancy& empty)
        : atlas(empty.atlas()), cluster(empty.cluster()), plan(empty), targets(atlas, plan, work),
          draft(atlas, plan, targets, work) {}
    Search(const Search&) = delete;
    Search& operator=(const Search&) = delete;

    const ClassIndex& classes() const { return draft.base().classes(); }
    PartId end_of(Vertex vertex) const { return atlas.anatomy(vertex.site).parts[vertex.part].end; }
    bool has_sites_inside(Vertex vertex) const {
        return vertex.part == 0 && atlas.has_sites_inside(vertex.site);
    }

    /// Where the contents of an instance may land, given the scope in which it landed on `vertex`.
    static Scope inside(const Step& step, Scope scope, Vertex vertex) {
        return {vertex, scope.inclusive && step.lies_anywhere()};
    }

    /// At least what is free of a type at or below a vertex; exactly that, unless it has sites
    /// inside.
    Amount free_in(Vertex vertex, TypeId type) const {
        return has_sites_inside(vertex)
                   ? classes().of(vertex.site).total(type)
                   : draft.load(vertex.site).free_in(type, vertex.part, end_of(vertex));
    }

    /// Whether sites of a class have enough free, by their totals, for one instance of a step.
    bool has_enough(const SiteClass& sites, const Step& step) const {
        for (const Need& need : plan.needs(step))
            if (sites.total(need.type) < need.amount)
                return false;
        return !sites.is_held() && !sites.is_drained();
    }

    const Atlas& atlas;
    const Cluster& cluster;
    Policy policy = Policy::pack;
    Work work;
    Plan plan;
    Targets targets;
    Draft draft;
};

} // namespace allot::matching
