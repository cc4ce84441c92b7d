#include "plugin/calendar/totals.hpp"

#include "matcher/jobspec/jobspec.hpp"

namespace allot::plugin {
namespace {

/// Calls `amount(type)` for each of the four types that the cluster has.
template <class AmountOf>
Totals by_type(const KnownTypes& known, AmountOf amount) {
    const auto of = [&](TypeId type) { return type == no_type ? Amount{0} : amount(type); };
    return {of(known.node), of(known.core), of(known.gpu), of(known.memory)};
}

Amount used_by(const Hold& hold, const LayoutTables& tables, TypeId type) {
    if (hold.use == Use::drawn)
        return tables.parts[hold.begin].type == type && includes(tables.pool_types, set_of(type))
                   ? hold.amount
                   : 0;
    const bits::Word* mask = tables.mask(type);
    if (mask == nullptr)
        return 0;
    if (!includes(tables.pool_types, set_of(type)))
        return bits::count(mask, hold.begin, hold.end);
    Amount amount = 0;
    for (PartId pool = hold.begin; (pool = bits::next(mask, pool, hold.end)) < hold.end; ++pool)
        amount += tables.parts[pool].size;
    return amount;
}

} // namespace

Totals totals_of(const ClusterIndex& index, std::span<const Hold> holds) {
    const Cluster& cluster = index.cluster();
    Totals totals;
    for (const Hold& hold : holds) {
        if (hold.use == Use::shared || cluster.kind_of(hold.location).down)
            continue;
        const LayoutTables& tables = index.tables(hold.location);
        totals = totals +
                 by_type(cluster.known(), [&](TypeId type) { return used_by(hold, tables, type); });
    }
    return totals;
}

Totals free_totals(const Occupancy& occupancy) {
    return by_type(occupancy.cluster().known(),
                   [&](TypeId type) { return occupancy.free_in(0, type); });
}

Totals most_free_on_a_host(const Occupancy& occupancy) {
    const ClassIndex& classes = occupancy.classes();
    if (occupancy.cluster().is_host(0))
        return free_totals(occupancy);
    return by_type(occupancy.cluster().known(), [&](TypeId type) {
        Amount most = classes.most_in_partly_used(type);
        for (const ClassIndex::Entry& entry : classes.not_partly_used())
            most = std::max(most, classes[entry.id].total(type));
        return most;
    });
}

Amount largest_gpu_share(const Occupancy& occupancy) {
    const TypeId remainder = occupancy.cluster_index().gpu_remainder;
    if (free_totals(occupancy).gpus > 0)
        return whole_gpu;
    return occupancy.cluster().is_host(0) ? occupancy.free_in(0, remainder)
                                          : occupancy.classes().most_in_partly_used(remainder);
}

} // namespace allot::plugin
