#pragma once

#include "matcher/search/search.hpp"

namespace allot::matching {

/// What greedy placement made of a step on one untouched host. The hosts of a wide job are mostly
/// of one kind and load, and there it would make the same choices, so they are copied instead.
class HostPlacementCache {
public:
    /// Whether nothing but its kind and its load decides what a location takes.
    static bool applies_to(const Search& search, LocationId location) {
        return search.partial.is_untouched(location) &&
               !search.cluster_index.has_locations_inside(location) &&
               !search.targets.has_atypical();
    }

    void forget() { host_ = no_location; }

    /// `unplaced` is what was left after `placed` instances became the matches from `first` on.
    void set(const Search& search, LocationId host, const Unplaced& unplaced, Amount placed,
             MatchId first) {
        host_ = host;
        step_ = unplaced.step;
        placed_ = placed;
        filled_it_ = unplaced.count > 0;
        search.partial.copy_host(host_placement_, first, host);
    }

    /// Returns false if the host needs a search of its own.
    bool follow(Search& search, Unplaced& unplaced, LocationId host) const {
        const Occupancy& base = search.partial.base();
        if (host_ == no_location || unplaced.step != step_ || !base.are_twins(host, host_) ||
            unplaced.count < placed_ || (unplaced.count > placed_ && !filled_it_))
            return false;
        search.work.spend();
        if (placed_ > 0)
            search.partial.repeat_on_host(host_placement_, unplaced.parent, host);
        unplaced.count -= placed_;
        return true;
    }

private:
    LocationId host_ = no_location;
    StepId step_ = 0;
    Amount placed_ = 0;
    bool filled_it_ = false; ///< the host could take no more
    PartialPlacement::HostPlacement host_placement_;
};

} // namespace allot::matching
