#include "test/proof/generate.hpp"

#include <algorithm>
#include <set>

namespace allot::proof {
namespace {

/// Of what one host has, so that a copy lies in a host.
Request random_slot(Dice& dice, const Tree& tree, int host) {
    const auto has = [&](const char* type) {
        return (tree.below(host) & tree.of_type(type)).any();
    };
    Request slot{.type = "slot", .count = Count::exactly(dice.between(1, 3)), .label = "task"};
    slot.with.push_back({"core", Count::exactly(dice.percent(70) ? 1 : 2)});
    if (has("gpu") && dice.percent(60))
        slot.with.push_back({.type = "gpu", .share = dice.percent(60) ? random_share(dice) : 0});
    if (has("memory") && dice.percent(50))
        slot.with.push_back({.type = "memory", .takes_all = dice.percent(60)});
    if (has("nic") && dice.percent(70))
        slot.with.push_back({.type = "nic",
                             .count = Count::exactly(dice.percent(80) ? 1 : 2),
                             .exclusive = false,
                             .nearest = true});
    return slot;
}

/// A total that is divided as evenly as it can be, among slots or among the cores of single slots.
std::vector<Request> uneven_nodes(Dice& dice, const Request& slot) {
    const int nodes = dice.between(2, 3);
    const int total = dice.between(nodes, 4 * nodes);
    const bool by_cores = dice.percent(40);
    const bool exclusive = dice.percent(30);
    std::vector<Request> requests;
    for (const int extra : {1, 0}) {
        const int count = extra == 1 ? total % nodes : nodes - total % nodes;
        if (count == 0)
            continue;
        Request& node =
            requests.emplace_back(Request{"node", Count::exactly(count), {slot}, exclusive});
        node.with[0].count = {};
        Request& spread = by_cores ? node.with[0].with[0] : node.with[0];
        spread.count = Count::exactly(total / nodes + extra);
        spread.uneven = true;
    }
    return requests;
}

/// The types that are no pools, with those of racks and the like several times over.
std::vector<std::string> types_of_zone(const Tree& tree, bool with_parts_of_hosts) {
    std::set<std::string> inner;
    std::set<std::string> outer;
    for (int vertex = 0; vertex < tree.size(); ++vertex)
        if (tree[vertex].unit.empty() && !tree[tree.location_of(vertex)].is_host())
            outer.insert(tree[vertex].type);
        else if (tree[vertex].unit.empty() && tree.below(vertex).any())
            inner.insert(tree[vertex].type);
    std::vector<std::string> types(outer.begin(), outer.end());
    for (const char* usual : {"rack", "chassis"})
        types.insert(types.end(), outer.contains(usual) ? 4 : 0, usual);
    if (with_parts_of_hosts)
        types.insert(types.end(), inner.begin(), inner.end());
    return types;
}

} // namespace

Amount random_share(Dice& dice) {
    return dice.one_of<Amount>({250'000, 333'333, 500'000, 600'000, 750'000});
}

std::vector<Request> random_hardware(Dice& dice, const Tree& tree) {
    const int host = dice.one_of(members(tree.hosts()));
    std::vector<Request> slots{random_slot(dice, tree, host)};
    if (dice.percent(35))
        return uneven_nodes(dice, slots[0]);
    if (dice.percent(35))
        slots.push_back(random_slot(dice, tree, host));
    if (dice.percent(50))
        return slots;
    return {{"node", Count::exactly(dice.between(1, 2)), slots, dice.percent(25)}};
}

void add_locality(Dice& dice, const Tree& tree, Jobspec& jobspec) {
    if (!dice.percent(35))
        return;
    // `all` and `nearest` are settled after the search, and may reach into any socket of a host.
    const bool may_name_parts = std::ranges::none_of(
        all_requests(jobspec.resources), [](const Request* one) { return one->takes_all; });
    const bool has_nearest =
        std::ranges::any_of(all_requests(jobspec.resources), &Request::nearest);
    while (jobspec.within.empty() && jobspec.spread.empty() && jobspec.near.empty()) {
        if (dice.percent(25))
            jobspec.within = dice.one_of(types_of_zone(tree, may_name_parts));
        if (dice.percent(18))
            jobspec.spread = dice.one_of(types_of_zone(tree, false));
        if (dice.percent(35))
            jobspec.near = dice.one_of(types_of_zone(tree, may_name_parts && !has_nearest));
    }
}

Jobspec random_spread_slots(Dice& dice, const Tree& tree) {
    Jobspec jobspec{.resources = random_hardware(dice, tree)};
    add_locality(dice, tree, jobspec);
    std::vector<std::string> types;
    for (const char* type : {"node", "socket", "numa"})
        if (const Set alike = tree.of_type(type);
            alike.any() && std::ranges::none_of(members(alike), [&](int vertex) {
                return (tree.below(vertex) & alike).any();
            }))
            types.emplace_back(type);
    if (!types.empty())
        jobspec.spread = dice.one_of(types);
    // `all` is settled after the search, and may reach into any socket of a host.
    for (Request* request : all_requests(jobspec.resources))
        request->takes_all &= jobspec.spread == "node";
    return jobspec;
}

Most random_most(Dice& dice, const Tree& tree) {
    Most most;
    if (!dice.percent(25))
        return most;
    most.nodes = dice.percent(65) ? dice.between(1, 3) : -1;
    most.cores = dice.percent(40) ? dice.between(1, 9) : -1;
    most.gpus = dice.percent(25) ? dice.between(0, 3) : -1;
    if (most.nodes > 0 && dice.percent(30)) {
        most.own_hosts.push_back(tree[dice.one_of(members(tree.hosts()))].name);
        --most.nodes;
    }
    return most;
}

} // namespace allot::proof
