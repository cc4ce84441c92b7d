#pragma once

#include "matcher/search/bound.hpp"
#include "matcher/search/exact/allowance.hpp"
#include "matcher/search/exact/demands.hpp"
#include "matcher/search/exact/symmetry.hpp"
#include "matcher/search/greedy.hpp"

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace allot::matching {

/// The complete search: it fails only if there is no placement.
///
/// At a vertex it decides which instances land there. The rest go to *bins*: the topmost vertices
/// below on which any of them can land. Bins are independent of one another, so it is enough to
/// know the patterns that each sort of bin can take, which it finds by asking itself, and then to
/// cover the demands with patterns. Racks, nodes, sockets and pools are all bins to it.
///
/// A limit on the job's footprint is one more demand, for what the bins leave unused; see
/// Allowance.
///
/// It learns as it goes, and so is good for one plan and one Occupancy.
class Exact {
public:
    Exact(Search& search, Greedy& greedy)
        : search_(search), greedy_(greedy), bound_(search, Bound::Detail::parts),
          ceiling_(search.footprint.limit()) {}

    /// Adds the unplaced requests to the partial placement, or leaves it as it was.
    bool place(std::span<const Unplaced> all_unplaced, Scope scope);
    /// The same, for a caller who has tried counting and the greedy search.
    bool search(std::span<const Unplaced> all_unplaced, Scope scope);

private:
    /// Requests that may still land on a vertex, and those that must go below it.
    struct Pending {
        std::vector<Unplaced> here, below;
    };
    /// Interchangeable bins.
    struct Sort {
        std::vector<Vertex> bins;
        const std::vector<Pattern>* patterns;
        Footprint most; ///< that one of them may add
    };

    void unfold(const Unplaced& unplaced, Scope scope, Pending& pending);
    void unfold_contents(StepId step, MatchId match, Scope scope, Pending& pending);
    bool decide_landings(Vertex vertex, Pending pending);
    bool land_one(Vertex vertex, Unplaced unplaced, Pending& pending);

    bool share_out(Vertex vertex, std::span<const Unplaced> all_unplaced);
    bool take_linked_gpus(Vertex vertex, std::span<const Unplaced> all_unplaced, std::size_t nth);
    void find_bins(Vertex vertex, const Demands& demands, std::vector<Vertex>& bins);
    std::vector<Sort> sort_bins(std::vector<Vertex> bins, Demands& demands,
                                const Allowance& allowance);
    const std::vector<Pattern>& patterns_of(Vertex vertex, Amount signature, const Demands& demands,
                                            const Pattern& totals, const Allowance& allowance);
    void fill(const Sort& sort, const std::vector<Amount>& uses, Demands& demands,
              const Allowance& allowance);
    bool place_below(Footprint ceiling, std::span<const Unplaced> all_unplaced, Vertex bin);
    bool is_within_ceiling() { return search_.footprint.is_within(ceiling_); }

    Search& search_;
    Greedy& greedy_;
    Bound bound_;
    Footprint ceiling_; ///< on the footprint of the whole partial placement, for the call in hand
    std::optional<Symmetry> symmetry_;
    std::unordered_map<Symmetry::Key, std::vector<Pattern>, HashAmounts> frontiers_;
};

} // namespace allot::matching
