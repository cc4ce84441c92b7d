#include "matcher/search/explain/links.hpp"

#include "matcher/search/explain/limits.hpp"
#include "matcher/search/explain/wording.hpp"

#include <fmt/core.h>

namespace allot::matching {

std::optional<std::string> explain_links(Search& search, Solver& solver, const Occupancy& occupancy,
                                         bool is_busy) {
    const bool limits_hops = search.hops.cliques() != nullptr;
    if (!limits_hops && !search.plan.requires_links())
        return std::nullopt;
    const Footprint anywhere = anywhere_for(search.footprint.limit());
    const char* opening = wording::enough_but_not(is_busy);

    const Amount hops = search.hops.get().value_or(0);
    search.hops.set(std::nullopt);
    if (limits_hops && fits_under(anywhere, search, solver, occupancy))
        return fmt::format("{} on nodes that are at most {} {} apart{}", opening, hops,
                           wording::agree(hops, "switch", "switches"),
                           search.cluster.has_switches() ? "" : "; no switches are known");
    const bool required_links = search.plan.requires_links();
    search.plan.require_links(false);
    if (required_links && fits_under(anywhere, search, solver, occupancy))
        return fmt::format(
            "{} with each slot's GPUs linked{}", opening,
            search.cluster_index.has_gpu_links() ? "" : "; no links between GPUs are known");
    return std::nullopt;
}

} // namespace allot::matching
