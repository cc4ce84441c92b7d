#include "matcher/search/limits/least_size.hpp"

#include <algorithm>

namespace allot::matching {
namespace {

/// The sum over all instances below a step, given what one costs beside what it contains.
template <class Cost>
Amount sum_below(const Plan& plan, const Step& step, Cost cost) {
    Amount sum = 0;
    for (const StepId id : plan.children(step))
        sum = capped_sum(
            sum, capped_product(plan[id].count, cost(plan[id], sum_below(plan, plan[id], cost))));
    return sum;
}

/// The least of a type that any node has, which is 0 if some have none.
Amount least_in_node(const ClusterIndex& cluster_index, TypeId type) {
    Amount least = plenty;
    for (KindId kind = 0; kind < cluster_index.cluster().kinds().size(); ++kind)
        if (const LayoutTables& tables = cluster_index.tables_of_kind(kind);
            tables.parts[0].type == cluster_index.node)
            least = std::min(least, tables.capacity[type]);
    return least;
}

Amount least_of_type(const Search& search, TypeId type) {
    if (type == no_type || search.cluster.types()[type].is_pool())
        return 0;
    return sum_below(search.plan, search.plan[Plan::top], [&](const Step& step, Amount inside) {
        if (step.use != Use::whole && !step.needs_idle)
            return inside;
        if (step.is_node && !step.needs_idle)
            return std::max(inside, least_in_node(search.cluster_index, type));
        return std::max<Amount>(inside, step.type == type);
    });
}

} // namespace

Amount nodes_asked_for(const Plan& plan) {
    return sum_below(plan, plan[Plan::top],
                     [](const Step& step, Amount inside) { return step.is_node ? 1 : inside; });
}

Amount least_size(const Search& search, measure::Id id) {
    if (id == measure::nodes)
        return std::max<Amount>(
            nodes_asked_for(search.plan) - std::ssize(search.footprint.own_hosts()), 0);
    return least_of_type(search, id == measure::cores ? search.cluster_index.core
                                                      : search.cluster_index.gpu);
}

std::optional<Need> too_much_for_one_part(const Search& search) {
    const Zones* zones = search.footprint.zones(measure::within);
    if (search.footprint.limit()[measure::within] == plenty || zones->locations() > 0)
        return std::nullopt;
    const ClusterIndex& cluster_index = search.cluster_index;
    for (const Need& need : search.plan.contents(search.plan[Plan::top])) {
        const TypeSet type = set_of(need.type);
        if (cluster_index.only_on_hosts(type) &&
            includes(cluster_index.found_in(zones->type()), type) && need.type != zones->type() &&
            !includes(cluster_index.found_in(need.type), set_of(zones->type())) &&
            need.amount > zones->most_in_part(need.type))
            return need;
    }
    return std::nullopt;
}

bool is_past_a_limit(const Search& search) {
    const Footprint& limit = search.footprint.limit();
    for (const measure::Id id : {measure::nodes, measure::cores, measure::gpus})
        if (limit[id] != plenty && least_size(search, id) > limit[id])
            return true;
    return too_much_for_one_part(search) ||
           (limit[measure::crowding] == 0 &&
            nodes_asked_for(search.plan) > search.footprint.zones(measure::crowding)->locations());
}

} // namespace allot::matching
