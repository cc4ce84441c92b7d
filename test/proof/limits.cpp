#include "test/proof/limits.hpp"

#include "test/proof/rules.hpp"

#include <algorithm>

namespace allot::proof {
namespace {

/// The vertices of a type that have none of it inside, and what lies outside those.
struct Zones {
    Zones(const Tree& tree, const std::string& type) {
        const Set alike = tree.of_type(type);
        Set inside_alike;
        Set covered;
        for (const int vertex : members(alike)) {
            inside_alike |= tree.below(vertex);
            if ((tree.below(vertex) & alike).none()) {
                lowest.set(vertex);
                covered |= touched_by(tree, vertex, true);
            }
        }
        stray_hosts = tree.hosts() & ~covered;
        for (const int host : members(tree.hosts() & covered))
            for (const int part : members(tree.below(host) & ~covered))
                stray_parts[part] = (tree.of_type(tree[part].type) & inside_alike).any();
    }

    Set lowest, stray_hosts, stray_parts;
};

} // namespace

Set touched_by(const Tree& tree, int vertex, bool whole) {
    Set touched = whole ? tree.below(vertex) : Set();
    for (; vertex != outside; vertex = tree[vertex].parent)
        touched.set(vertex);
    return touched;
}

Limits::Limits(const Tree& tree, const Jobspec& jobspec, const Most& most)
    : hosts_(tree.hosts()), most_hops_(static_cast<int>(jobspec.max_hops.value_or(no_route))),
      is_near_by_hops_(jobspec.near == "switch"), links_gpus_(jobspec.gpus_linked) {
    if (limits_hops() || is_near_by_hops_)
        hops_ = hops_between_hosts(tree);
    for (const int host : members(tree.hosts()))
        own_hosts_[host] = std::ranges::count(most.own_hosts, tree[host].name) > 0;
    const auto add = [&](const char* name, const Set& vertices, int limit) {
        if (limit >= 0)
            limits_.push_back({name, vertices, static_cast<std::size_t>(limit)});
    };
    add("too many nodes", tree.hosts() & ~own_hosts_, most.nodes);
    add("too many cores", tree.up() & tree.of_type("core"), most.cores);
    add("too many GPUs", tree.up() & tree.of_type("gpu"), most.gpus);

    if (!jobspec.within.empty()) {
        const Zones zones(tree, jobspec.within);
        add("within, in several zones", zones.lowest, 1);
        add("within, outside every zone", zones.stray_hosts | zones.stray_parts, 0);
    }
    if (!jobspec.spread.empty() && !spreads_slots(tree, jobspec)) {
        Set outside_zones = tree.hosts();
        for (const int zone : members(Zones(tree, jobspec.spread).lowest)) {
            add("spread, two hosts in one zone", tree.hosts() & tree.subtree(zone), 1);
            outside_zones &= ~tree.subtree(zone);
        }
        add("spread, outside every zone", outside_zones, 0);
    }
    if (tree.of_type(jobspec.near).any()) {
        const Zones zones(tree, jobspec.near);
        near_ = zones.lowest | zones.stray_hosts;
    }
}

const char* Limits::broken_by(const Set& touched) const {
    for (const Limit& limit : limits_)
        if ((touched & limit.vertices).count() > limit.most)
            return limit.name;
    return limits_hops() && hops_across(touched) > most_hops_ ? "max_hops, too far apart" : nullptr;
}

int Limits::hops_across(const Set& touched) const {
    const std::vector<int> hosts = members(hops_.empty() ? Set() : touched & hosts_);
    int most = 0;
    for (const int a : hosts)
        for (const int b : hosts)
            most = std::max(most, hops_[a][b]);
    return most;
}

Limits Limits::within_hops(int hops) const {
    Limits tighter = *this;
    tighter.most_hops_ = std::min(most_hops_, hops);
    return tighter;
}

Limits Limits::as_few_hops_as(const Set& touched) const {
    return is_near_by_hops_ ? within_hops(std::max(1, hops_across(touched))) : *this;
}

Limits Limits::linking_gpus() const {
    Limits tighter = *this;
    tighter.links_gpus_ = true;
    return tighter;
}

Limits Limits::nearer_than(int count) const {
    Limits tighter = *this;
    tighter.limits_.push_back({"near", near_, static_cast<std::size_t>(count - 1)});
    return tighter;
}

} // namespace allot::proof
