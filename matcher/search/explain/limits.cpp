#include "matcher/search/explain/limits.hpp"

#include "matcher/search/explain/wording.hpp"
#include "matcher/search/limits/least_size.hpp"
#include "matcher/search/limits/offers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::matching {
namespace {

using namespace wording;

constexpr std::pair<measure::Id, const char*> sizes[] = {
    {measure::nodes, "node"}, {measure::cores, "core"}, {measure::gpus, "gpu"}};

std::string past_most(const Search& search, bool is_busy) {
    const Footprint& limit = search.footprint.limit();
    std::string limits;
    for (const auto& [id, name] : sizes) {
        if (limit[id] == plenty)
            continue;
        if (const Amount least = least_size(search, id); least > limit[id])
            return fmt::format("it needs at least {}, and may have only {}",
                               quantity(Type{name}, least), limit[id]);
        limits += (limits.empty() ? "" : " and ") + quantity(Type{name}, limit[id]);
    }
    return fmt::format("it may have only {}, and {} no placement that small", limits,
                       is_busy ? "what is free allows" : "the cluster has");
}

/// ": it needs 4 nodes, and the most that one has free is 3", if a simple count tells.
std::string most_in_one_zone(Search& search, const char* free) {
    const auto text = [&](const Type& type, Amount most, Amount wanted) {
        return fmt::format(": it needs {}, and the most that one has{} is {}",
                           quantity(type, wanted), free, type.measure(most));
    };
    if (const std::optional<Need> need = too_much_for_one_part(search)) {
        free = "";
        return text(search.cluster.types()[need->type],
                    search.footprint.zones(measure::within)->most_in_part(need->type),
                    need->amount);
    }
    Offers offers(search, measure::within);
    if (!offers.can_bound())
        return "";
    offers.gather();
    // Totals come last, and are the plainer account.
    for (std::size_t at = offers.demands().size(); at-- > 0;) {
        const Offers::Demand& demand = offers.demands()[at];
        Amount most = 0;
        for (const Offers::Offer& offer : offers.all())
            most = std::max(most, offer.room[at]);
        if (most < demand.wanted && demand.type != no_type)
            return text(search.cluster.types()[demand.type], most, demand.wanted);
        if (const Step& step = search.plan[demand.step];
            most < demand.wanted && step.use != Use::drawn)
            return fmt::format(": {} needs {}, and the most that fit in one is {}",
                               chain(*step.request), demand.wanted, most);
    }
    return "";
}

std::string not_local(Search& search, bool is_busy) {
    const auto zone = [&](measure::Id id) -> const Type& {
        return search.cluster.types()[search.footprint.zones(id)->type()];
    };
    const Footprint& limit = search.footprint.limit();
    std::string text = enough_but_not(is_busy);
    if (limit[measure::crowding] == 0) {
        text += " with each node in a different " + singular(zone(measure::crowding));
        Offers offers(search, measure::crowding);
        if (const auto lack = offers.too_few_to_spread())
            return fmt::format("{}: it needs {}, and only {} room for one", text,
                               quantity(Type{"node"}, lack->nodes),
                               quantity(zone(measure::crowding), lack->zones) +
                                   agree(lack->zones, " has", " have"));
    }
    if (limit[measure::within] == plenty)
        return text;
    return text + " within one " + singular(zone(measure::within)) +
           most_in_one_zone(search, is_busy ? " free" : "");
}

} // namespace

Footprint anywhere_for(const Footprint& limit) {
    Footprint anywhere = no_limit;
    anywhere[measure::hosts] = limit[measure::hosts];
    return anywhere;
}

bool fits_under(const Footprint& wider, Search& search, Solver& solver,
                const Occupancy& occupancy) {
    const Footprint limit = search.footprint.limit();
    bool fits = true;
    search.footprint.set_limit(wider);
    search.work.attempt([&] { fits = solver.place_minimums(occupancy); });
    search.footprint.set_limit(limit);
    search.partial.start(occupancy);
    return fits;
}

std::optional<LimitReason> explain_limits(Search& search, Solver& solver,
                                          const Occupancy& occupancy, bool is_busy) {
    const Footprint limit = search.footprint.limit();
    Footprint any_size = limit;
    for (const auto& [id, name] : sizes)
        any_size[id] = plenty;
    const Footprint anywhere = anywhere_for(limit);

    if (any_size != limit && fits_under(any_size, search, solver, occupancy))
        return LimitReason{past_most(search, is_busy), true};
    if (anywhere == any_size || !fits_under(anywhere, search, solver, occupancy))
        return std::nullopt;
    LimitReason reason{"no placement keeps to 'within' and 'spread'"};
    search.work.attempt([&] { reason.text = not_local(search, is_busy); });
    return reason;
}

} // namespace allot::matching
