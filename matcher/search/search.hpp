#pragma once

#include "matcher/search/limits/footprint.hpp"
#include "matcher/search/links/hop_limit.hpp"
#include "matcher/search/outcome.hpp"
#include "matcher/search/partial_placement.hpp"
#include "matcher/search/plan.hpp"
#include "matcher/search/targets.hpp"
#include "matcher/search/work.hpp"

namespace allot::matching {

/// What every technique works on. Its parts refer to one another, so it stays where it is made.
struct Search {
    explicit Search(const Occupancy& empty_machine)
        : empty(empty_machine), cluster_index(empty.cluster_index()), cluster(empty.cluster()),
          plan(empty), targets(cluster_index, plan, work),
          partial(cluster_index, plan, targets, work),
          footprint(cluster_index, plan, partial, work), hops(cluster) {}
    Search(const Search&) = delete;
    Search& operator=(const Search&) = delete;

    const ClassIndex& classes() const { return partial.base().classes(); }
    PartId end_of(Vertex vertex) const {
        return cluster_index.tables(vertex.location).parts[vertex.part].end;
    }
    bool has_locations_inside(Vertex vertex) const {
        return vertex.part == 0 && cluster_index.has_locations_inside(vertex.location);
    }

    /// Where the contents of an instance may land, given the scope in which it landed on `vertex`.
    static Scope inside(const Step& step, Scope scope, Vertex vertex) {
        return {vertex, scope.inclusive && step.lies_anywhere()};
    }

    /// At least what is free of a type at or below a vertex; exactly that, unless it has locations
    /// inside.
    Amount free_in(Vertex vertex, TypeId type) const {
        return has_locations_inside(vertex)
                   ? classes().of(vertex.location).total(type)
                   : partial.load(vertex.location).free_in(type, vertex.part, end_of(vertex));
    }

    /// Whether locations of a class have enough free, by their totals, for one instance of a step.
    bool has_enough(const LocationClass& locations, const Step& step) const {
        for (const Need& need : plan.needs(step))
            if (locations.total(need.type) < need.amount)
                return false;
        if (step.largest_share > locations.total(cluster_index.gpu_remainder) &&
            locations.total(cluster_index.gpu) == 0)
            return false;
        if (step.largest_gpu_set > locations.total(cluster_index.linked_gpus))
            return false;
        if (step.takes_all != 0 && !partial.has_all_of(step.takes_all, locations))
            return false;
        return !locations.is_held() && !locations.is_drained();
    }

    const Occupancy& empty;
    const ClusterIndex& cluster_index;
    const Cluster& cluster;
    Policy policy = Policy::pack;
    Work work;
    Plan plan;
    Targets targets;
    PartialPlacement partial;
    FootprintCounter footprint;
    HopLimit hops;
};

} // namespace allot::matching
