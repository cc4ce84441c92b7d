#pragma once

#include "matcher/search/search.hpp"

#include <functional>

// Which of a host's GPUs a request takes, going by their links.

namespace allot::matching {

/// How well a set is linked; greater is better.
struct LinkRank {
    bool is_linked = false;
    Amount narrowest = 0; ///< of any two; 0 if two reach each other only through a third
    Amount total = 0;     ///< of all pairs; for a single GPU, minus its links to the free ones

    auto operator<=>(const LinkRank&) const = default;
};

/// The GPUs of one host as a request finds them.
struct GpuOffer {
    const GpuLinks& links;
    GpuSet own = 0;  ///< those that it has already
    GpuSet open = 0; ///< those that it may take
    GpuSet free = 0; ///< those that nobody uses

    LinkRank rank_with(GpuSet more) const;
    /// The best `count` of the open ones. Of equals, it takes those with the weakest links to the
    /// other free GPUs, and then the lowest.
    GpuSet best(Amount count) const;
    /// Calls `visit` for each `count` open ones that are linked with its own, until it returns
    /// true.
    bool any_linked(Amount count, Work& work, const std::function<bool(GpuSet)>& visit) const;
};

/// For an unplaced request for whole GPUs, as the partial placement stands.
GpuOffer offer_to(Search& search, const Unplaced& unplaced, Scope scope);

/// The GPUs among the parts [begin, end).
GpuSet gpus_in(const GpuLinks& links, PartId begin, PartId end);

/// Each GPU gets a match of its own, so that it can be moved.
void add_gpus(Search& search, const Unplaced& unplaced, LocationId host, GpuSet gpus);

/// Whether the step's GPUs must be linked, and some of this host's are not.
inline bool must_link(const Search& search, const Step& step, LocationId host) {
    return step.is_gpu_set && search.plan.requires_links() &&
           !search.cluster_index.tables(host).gpu_links.is_complete();
}

} // namespace allot::matching
