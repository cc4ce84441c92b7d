#pragma once

#include "matcher/search/search.hpp"

#include <span>

namespace allot::matching {

/// Upper limits on what a step could get.
struct Room {
    Amount vertices = 0; ///< different ones; for a slot or a pool, the same as `instances`
    Amount instances = 0;

    void add(Room more, Amount times = 1) {
        vertices = capped_sum(vertices, capped_product(more.vertices, times));
        instances = capped_sum(instances, capped_product(more.instances, times));
    }
};

/// Proves by counting that something does not fit. It weighs each request as if its siblings were
/// not there, and siblings together by their totals, so it may allow too much but never too little.
class Bound {
public:
    enum class Detail {
        /// Reads only what locations of a class have in common, and ignores the partial placement.
        /// Scopes must be whole locations.
        classes,
        /// Reads every part, as the partial placement leaves it.
        parts,
    };

    Bound(Search& search, Detail detail) : search_(search), detail_(detail) {}

    /// False only if the unplaced requests cannot all be met.
    bool allows(std::span<const Unplaced> all_unplaced, Scope scope);
    /// The same by totals alone, which is quicker.
    bool totals_allow(std::span<const Unplaced> all_unplaced, Scope scope) const;

    Amount free_in(Vertex vertex, TypeId type) const;
    Room room(StepId id, Scope scope);
    /// Counts only the instances that land on the scope's own location.
    Room room_on_location(StepId id, Scope scope);
    /// Counts only the instances that land on `vertex`, which must be one of the step's targets.
    Room room_at(StepId id, Vertex vertex);
    /// How many times all that a step contains could fit.
    Amount copies(StepId id, Scope scope);

    /// Sibling `node` requests that want more nodes together than suit any of them.
    struct Contention {
        std::size_t requests = 0; ///< the first so many of the list's `node` requests
        Amount wanted = 0;
        Amount suitable = plenty;

        Amount copies() const { return wanted == 0 ? plenty : suitable / wanted; }
    };
    Contention worst_contention(StepId id, LocationId group);

private:
    Room room_by_counters(const Step& step, const LocationClass& locations, Amount targets) const;
    Room room_in_locations(StepId id, LocationId group);

    Search& search_;
    Detail detail_;
};

} // namespace allot::matching
