#pragma once

#include "matcher/search/exact/cover.hpp"
#include "matcher/search/exact/symmetry.hpp"

#include <span>
#include <vector>

namespace allot::matching {

/// Unplaced requests, merged wherever it does not matter which of them an instance goes to, so that
/// a thousand copies of a slot, or a hundred siblings alike, are one number in a Pattern.
class Demands {
public:
    Demands(Search& search, const Symmetry& symmetry, std::span<const Unplaced> all_unplaced);

    std::size_t size() const { return demands_.size(); }
    /// A step that stands for the demand.
    StepId step(std::size_t demand) const { return demands_[demand].all_unplaced.front().step; }
    /// Counts pools in grains from now on. Call once the symmetry has seen the pools in question.
    void measure_in_grains(const Symmetry& symmetry);
    Amount grain(std::size_t demand) const { return demands_[demand].grain; }
    /// All that is left.
    Pattern totals() const;
    /// Appends what sets the demand apart from any other.
    void identify(std::size_t index, Symmetry::Key& key) const;

    /// Requests for the next so much of each demand, or what is left of it; the hardest first.
    std::vector<Unplaced> peek(const Pattern& pattern) const;
    /// The same, and they are gone from what is left.
    std::vector<Unplaced> take(const Pattern& pattern);

private:
    struct Demand {
        StepId shape;
        MatchId rivals_of; ///< unplaced requests with rivals merge only under one parent
        Amount grain = 1;
        std::vector<Unplaced> all_unplaced;
        std::size_t next = 0;
    };

    Search& search_;
    std::vector<Demand> demands_;
};

} // namespace allot::matching
