#pragma once

#include "matcher/search/candidates.hpp"
#include "matcher/search/host_placement_cache.hpp"
#include "matcher/search/search.hpp"

#include <span>
#include <vector>

namespace allot::matching {

/// Where greedy placement is to look, if not everywhere.
struct Region {
    /// In these, in this order, and on the groups around them.
    std::span<const LocationId> locations;
    /// If not 0, there is one location, and the job keeps to this part of it as far as it can.
    PartId part = 0;
};

/// Puts each instance in the first place that the policy offers and that holds it, hardest requests
/// first, and never moves it again. Nearly every grant is found this way, at a cost in proportion
/// to its size. A failure proves nothing.
class Greedy {
public:
    explicit Greedy(Search& search) : search_(search) {}

    /// On failure the partial placement keeps whatever was placed.
    bool place(std::span<const Unplaced> all_unplaced, Scope scope);
    /// The same, for a first attempt and not a probe: steps that place something are not counted
    /// against the work limit.
    bool place_first(std::span<const Unplaced> all_unplaced, Scope scope, Region region = {});

private:
    /// Lets each copy of a slot, and each of many like siblings, go on where the last stopped.
    struct Cursor {
        Candidates locations;
        HostPlacementCache host_cache;
        std::uint64_t round = 0;
        LocationId group = 0;
        std::size_t exhausted = 0;
    };

    bool place_all(std::span<const Unplaced> all_unplaced, Scope scope);
    bool place(Unplaced unplaced, Scope scope);
    // Each of these lowers the unplaced request's count by what it places.
    void place_in_locations(Unplaced& unplaced, LocationId group);
    void place_through_cache(Unplaced& unplaced, LocationId location,
                             HostPlacementCache& host_cache);
    void place_on_location(Unplaced& unplaced, Scope scope);
    void draw_from_pools(Unplaced& unplaced, Scope scope, const bits::Word* mask);
    void take_runs(Unplaced& unplaced, Scope scope, const bits::Word* mask);
    void take_gpus(Unplaced& unplaced, Scope scope);
    void take_share(Unplaced& unplaced, Scope scope, const bits::Word* mask);
    void place_on_vertex(Unplaced& unplaced, Scope scope, Vertex vertex);

    bool place_contents(StepId id, MatchId match, Scope scope);
    bool place_in_domain(StepId id, MatchId match, Vertex domain);
    Vertex nearest_with(TypeId type, Vertex domain) const;

    Scope in_region(const Step& step, Scope scope) const;
    void note_progress(Work::Mark since);

    Search& search_;
    Region region_;
    bool is_first_attempt_ = false;
    bool is_in_domain_ = false;
    std::vector<Cursor> cursors_; ///< by step
    std::uint64_t round_ = 0;
};

} // namespace allot::matching
