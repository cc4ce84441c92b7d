#pragma once

#include "matcher/search/search.hpp"

namespace allot::matching {

/// What greedy placement made of a step on one untouched host. The hosts of a wide job are mostly
/// of one kind and load, and there it would make the same choices, so they are copied instead.
class Precedent {
public:
    /// Whether nothing but its kind and its load decides what a site takes.
    static bool applies_to(const Search& search, SiteId site) {
        return search.draft.is_untouched(site) && !search.atlas.has_sites_inside(site) &&
               !search.plan.names_sites();
    }

    void forget() { host_ = no_site; }

    /// `claim` is what was left after `placed` instances became the matches from `first` on.
    void set(const Search& search, SiteId host, const Claim& claim, Amount placed, MatchId first) {
        host_ = host;
        step_ = claim.step;
        placed_ = placed;
        filled_it_ = claim.count > 0;
        search.draft.take_imprint(imprint_, first, host);
    }

    /// Returns false if the host needs a search of its own.
    bool follow(Search& search, Claim& claim, SiteId host) const {
        const Occupancy& base = search.draft.base();
        if (host_ == no_site || claim.step != step_ || !base.are_twins(host, host_) ||
            claim.count < placed_ || (claim.count > placed_ && !filled_it_))
            return false;
        search.work.spend();
        if (placed_ > 0)
            search.draft.stamp(imprint_, claim.parent, host);
        claim.count -= placed_;
        return true;
    }

private:
    SiteId host_ = no_site;
    StepId step_ = 0;
    Amount placed_ = 0;
    bool filled_it_ = false; ///< the host could take no more
    Draft::Imprint imprint_;
};

} // namespace allot::matching
