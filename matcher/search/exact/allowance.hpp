#pragma once

#include "matcher/search/exact/cover.hpp"
#include "matcher/search/limits/footprint.hpp"

#include <span>
#include <vector>

namespace allot::matching {

/// What the bins below one vertex may add to the job's footprint.
///
/// A cover can only ask for enough, never for little enough, so the limit is turned round. Each bin
/// could add at most so much. If together they could add more than is allowed, the excess becomes a
/// demand for *savings*, and a pattern says how much its bin saves. Ten nodes with a limit of three
/// must save seven. Savings follow the other demands in a Pattern.
class Allowance {
public:
    /// `ceiling` limits the footprint of the whole partial placement.
    Allowance(FootprintCounter& counter, Vertex vertex, const Footprint& ceiling);

    /// Whether even entering the vertex is too much.
    bool is_spent() const;
    void divide_among(std::span<const Vertex> bins);

    Footprint most_for(Vertex bin) const;
    Pattern with_savings(Pattern demands) const;
    /// Appends the most that such a bin need save, and all else that its patterns depend on.
    void describe_bin(const Footprint& most, Pattern& most_of_each, std::vector<Amount>& key) const;
    /// The ceiling under which such a bin must take the pattern, as the partial placement stands.
    Footprint ceiling_for(const Footprint& most, const Pattern& pattern) const;

private:
    struct Saving {
        measure::Id measure;
        Amount amount;
    };

    FootprintCounter& counter_;
    Vertex vertex_;
    Footprint left_ = no_limit;
    std::vector<Saving> savings_;
};

} // namespace allot::matching
