#pragma once

#include "matcher/search/candidates.hpp"
#include "matcher/search/precedent.hpp"
#include "matcher/search/search.hpp"

#include <span>
#include <vector>

namespace allot::matching {

/// Puts each instance in the first place that the policy offers and that holds it, hardest requests
/// first, and never moves it again. Nearly every grant is found this way, at a cost in proportion
/// to its size. A failure proves nothing.
class Greedy {
public:
    explicit Greedy(Search& search) : search_(search) {}

    /// On failure the draft keeps whatever was placed.
    bool place(std::span<const Claim> claims, Scope scope);

private:
    /// Lets each copy of a slot, and each of many like siblings, go on where the last stopped.
    struct Cursor {
        Candidates sites;
        Precedent precedent;
        std::uint64_t round = 0;
        SiteId group = 0;
        std::size_t exhausted = 0;
    };

    bool place(Claim claim, Scope scope);
    // Each of these lowers the claim's count by what it places.
    void place_in_sites(Claim& claim, SiteId group);
    void place_by_precedent(Claim& claim, SiteId site, Precedent& precedent);
    void place_on_site(Claim& claim, Scope scope);
    void draw_from_pools(Claim& claim, Scope scope, const bits::Word* mask);
    void take_runs(Claim& claim, Scope scope, const bits::Word* mask);
    void place_on_vertex(Claim& claim, Scope scope, Vertex vertex);

    bool place_contents(StepId id, MatchId match, Scope scope);
    bool place_in_domain(StepId id, MatchId match, Vertex domain);
    Vertex nearest_with(TypeId type, Vertex domain) const;

    Search& search_;
    std::vector<Cursor> cursors_; ///< by step
    std::uint64_t round_ = 0;
};

} // namespace allot::matching
