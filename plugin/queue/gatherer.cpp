#include "plugin/queue/gatherer.hpp"

#include "matcher/graph/resource.hpp"
#include "matcher/state/amounts.hpp"
#include "plugin/holding/size.hpp"
#include "plugin/queue/demand.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace allot::plugin {
namespace {

/// Appends holds for `amount` of what is free of a type, or for all of the type if that is too
/// much.
void keep(LocationId location, LoadView load, TypeId type, Amount amount, Use use,
          std::vector<Hold>& holds) {
    const LayoutTables& tables = load.tables();
    const bool keeps_all = use == Use::shared || amount > load.free_in(type, 1, tables.size());
    const bool is_pool = includes(tables.pool_types, set_of(type));
    const bits::Word* mask = tables.mask(type);
    for (PartId part = 1;
         amount > 0 && (part = bits::next(mask, part, tables.size())) < tables.size(); ++part) {
        Hold hold{location, part, tables.parts[part].end, use};
        if (!keeps_all) {
            const Amount taken =
                std::min(amount, is_pool ? load.left(part) : Amount{!load.is_used(part)});
            if (taken <= 0)
                continue;
            amount -= taken;
            if (is_pool)
                hold = {location, part, hold.end, Use::drawn, taken};
        }
        holds.push_back(hold);
    }
}

} // namespace

Gatherer::Gatherer(Jobspec jobspec, const ClusterIndex& index)
    : jobspec_(std::move(jobspec)), index_(index),
      filter_(index.cluster(), jobspec_.constraints, any_id_, no_type) {
    add_groups(jobspec_.resources, 1, false);
    keeps_every_gpu_ =
        jobspec_.constraints.always_holds() &&
        std::ranges::any_of(groups_, [&](const Group& group) { return wants_every_gpu(group); });
}

void Gatherer::add_groups(const std::vector<Request>& requests, Amount copies, bool in_slot) {
    const Cluster& cluster = index_.cluster();
    for (const Request& request : requests) {
        const Amount all = capped_product(copies, request.count.min);
        Group group;
        if (is_host_type(request.type)) {
            group.host_type = cluster.find_type(request.type).value_or(no_type);
            group.filter.emplace(cluster, request.constraints, request.ids, *group.host_type);
            group.takes_whole = is_exclusive(request, in_slot);
            for (const Request& child : request.with)
                add_wants(group, child, 1, true, in_slot);
        } else if (is_location(request) && is_exclusive(request, in_slot)) {
            group.takes_whole = true;
        } else if (has_location(request)) {
            add_groups(request.with, all, in_slot || request.is_slot());
            continue;
        } else if (request.is_slot()) {
            group.copies = all;
            for (const Request& child : request.with)
                add_wants(group, child, 1, request.constraints.always_holds(), true);
        } else {
            Request one = request;
            one.count = Count::exactly(1);
            group.copies = all;
            add_wants(group, one, 1, true, in_slot);
        }
        groups_.push_back(std::move(group));
    }
}

void Gatherer::add_wants(Group& group, const Request& request, Amount copies, bool any_one,
                         bool in_slot) const {
    any_one = any_one && request.constraints.always_holds() && request.ids.empty() &&
              request.share == 0 && !request.takes_all && !request.uneven;
    if (const std::optional<TypeId> type = index_.cluster().find_type(request.type)) {
        const Type& facts = index_.cluster().types()[*type];
        any_one = any_one && request.with.empty();
        auto want = std::ranges::find(group.wants, *type, &Want::type);
        if (want == group.wants.end())
            want = group.wants.insert(want, {.type = *type, .is_shared = true});
        want->least = capped_sum(want->least, capped_product(copies, least_amount(request, facts)));
        want->any_one = want->any_one && any_one;
        want->is_shared = want->is_shared && !facts.is_pool() && request.share == 0 &&
                          !is_exclusive(request, in_slot);
    }
    // Any alternative may be the one that is taken, so none tells how much is enough.
    for (const Request& child : request.with)
        add_wants(group, child, capped_product(copies, request.count.min),
                  any_one && !request.is_alternative(), in_slot || request.is_slot());
}

bool Gatherer::is_location(const Request& request) const {
    const std::optional<TypeId> type = index_.cluster().find_type(request.type);
    return type && includes(index_.location_types(), set_of(*type));
}

bool Gatherer::has_location(const Request& request) const {
    return is_location(request) || std::ranges::any_of(request.with, [&](const Request& child) {
               return has_location(child);
           });
}

TypeSet Gatherer::types_of(const Group& group) const {
    TypeSet types = 0;
    for (const Want& want : group.wants)
        types |= set_of(want.type);
    return types;
}

/// The most copies of the group that the location could ever take.
Amount Gatherer::copies_on(const Group& group, LocationId location) const {
    const Vertex vertex{location, 0};
    const bool is_host = index_.cluster().is_host(location);
    if (group.host_type &&
        (index_.type_of(vertex) != *group.host_type || !group.filter->passes(vertex)))
        return 0;
    if (!group.host_type && (group.takes_whole || !index_.some_host_holds(types_of(group))))
        return group.copies;
    if (!is_host)
        return group.wants.size() == 1 ? group.copies : 0;

    const LayoutTables& tables = index_.tables(location);
    const std::vector<bits::Word> unused(tables.load_size());
    Amount copies = group.copies;
    for (const Want& want : group.wants)
        if (want.any_one && !want.is_shared)
            copies = std::min(copies,
                              LoadView(tables, unused.data()).free_in(want.type, 1, tables.size()) /
                                  want.least);
    return copies;
}

/// As a slot with a share of a GPU does, since room for it may come on any of them.
bool Gatherer::wants_every_gpu(const Group& group) const {
    const auto want = std::ranges::find(group.wants, index_.gpu, &Want::type);
    if (group.host_type || want == group.wants.end() || want->any_one || want->is_shared)
        return false;
    const std::vector<Location>& locations = index_.cluster().locations();
    std::vector<bool> is_seen(index_.cluster().kinds().size());
    for (LocationId location = 0; location < locations.size(); ++location) {
        if (is_seen[locations[location].kind])
            continue;
        is_seen[locations[location].kind] = true;
        if (index_.tables(location).mask(index_.gpu) != nullptr && copies_on(group, location) == 0)
            return false;
    }
    return true;
}

std::vector<Hold> Gatherer::holds_on(LocationId location, LoadView load) const {
    const Cluster& cluster = index_.cluster();
    if (index_.type_of({location, 0}) == index_.node && !filter_.passes({location, 0}))
        return {};
    // A host serves one of a job's host requests, and any number of its others.
    struct Sum {
        Amount for_host = 0, for_others = 0;
        Use use = Use::shared;
    };
    std::map<TypeId, Sum> sums;
    std::vector<Hold> holds;
    const Hold all{location, 0, load.tables().size(), Use::whole};
    for (const Group& group : groups_) {
        const Amount copies = copies_on(group, location);
        if (copies == 0)
            continue;
        if (group.takes_whole && location != 0)
            return {all};
        if (group.host_type)
            holds = {{location, 0, all.end, Use::shared}};
        for (const Want& want : group.wants) {
            Sum& sum = sums[want.type];
            const Amount amount = want.any_one ? capped_product(want.least, copies) : plenty;
            if (group.host_type)
                sum.for_host = std::max(sum.for_host, amount);
            else
                sum.for_others = capped_sum(sum.for_others, amount);
            sum.use = want.is_shared ? sum.use : Use::whole;
        }
    }
    // Cores and threads lie in one another, so they cannot be counted apart.
    const bool is_mixed =
        sums.contains(cluster.known().core) && sums.contains(cluster.known().hwthread);
    for (const auto& [type, sum] : sums)
        if (load.tables().mask(type) != nullptr)
            keep(location, load, type, is_mixed ? plenty : capped_sum(sum.for_host, sum.for_others),
                 sum.use, holds);
    return holds;
}

bool Gatherer::wants_any_of(std::span<const Hold> holds, const Occupancy& occupancy) const {
    LocationId last = no_location;
    return std::ranges::any_of(holds, [&](const Hold& hold) {
        return std::exchange(last, hold.location) != hold.location &&
               compete(holds_on(hold.location, occupancy.load(hold.location)), holds);
    });
}

} // namespace allot::plugin
