#include "matcher/search/explain/links.hpp"

#include "matcher/search/explain/wording.hpp"

#include <fmt/core.h>

namespace allot::matching {

std::optional<std::string> explain_links(Search& search, Solver& solver, const Occupancy& occupancy,
                                         bool is_busy) {
    const bool limits_hops = search.hops.cliques() != nullptr;
    if (!limits_hops && !search.plan.requires_links())
        return std::nullopt;
    const Footprint limit = search.footprint.limit();
    Footprint anywhere = no_limit;
    anywhere[measure::hosts] = limit[measure::hosts];
    // A search that does not finish leaves the blame with what was lifted.
    const auto fits_now = [&] {
        bool fits = true;
        search.footprint.set_limit(anywhere);
        search.work.attempt([&] { fits = solver.place_minimums(occupancy); });
        search.footprint.set_limit(limit);
        return fits;
    };
    const char* opening = is_busy ? "enough is free, but not" : "the cluster has enough, but not";

    const Amount hops = search.hops.get().value_or(0);
    search.hops.set(std::nullopt);
    if (limits_hops && fits_now())
        return fmt::format("{} on nodes that are at most {} {} apart{}", opening, hops,
                           wording::agree(hops, "switch", "switches"),
                           search.cluster.has_switches() ? "" : "; no switches are known");
    const bool required_links = search.plan.requires_links();
    search.plan.require_links(false);
    if (required_links && fits_now())
        return fmt::format(
            "{} with each slot's GPUs linked{}", opening,
            search.cluster_index.has_gpu_links() ? "" : "; no links between GPUs are known");
    return std::nullopt;
}

} // namespace allot::matching
