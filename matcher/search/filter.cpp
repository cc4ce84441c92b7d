#include "matcher/search/filter.hpp"

#include <algorithm>

namespace allot::matching {
namespace {

void make_set(std::vector<SiteId>& sites) {
    std::ranges::sort(sites);
    sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
}

void add_by_name(const Cluster& cluster, const std::string& name, std::vector<SiteId>& sites) {
    if (const std::optional<SiteId> host = cluster.find_host(name)) {
        sites.push_back(*host);
    } else if (cluster.find_site(name)) {
        // Unlike hosts, racks in different rows may share a name.
        for (SiteId site = 0; site < cluster.sites().size(); ++site)
            if (cluster.site(site).name == name)
                sites.push_back(site);
    }
}

void add_by_rank(const Cluster& cluster, IdSet::Range ranks, std::vector<SiteId>& sites) {
    const auto rank = [&](SiteId host) { return cluster.site(host).rank; };
    sites.insert(sites.end(), std::ranges::lower_bound(cluster.hosts(), ranks.first, {}, rank),
                 std::ranges::upper_bound(cluster.hosts(), ranks.last, {}, rank));
}

bool is_site_type(const Cluster& cluster, TypeId type) {
    return std::ranges::any_of(cluster.layouts(),
                               [=](const Layout& layout) { return layout.parts[0].type == type; });
}

} // namespace

Filter::Filter(const Cluster& cluster, const Constraint& constraint, const IdSet& ids, TypeId type)
    : cluster_(&cluster), ids_(&ids), test_(resolve(constraint)) {
    if (!ids.empty() && is_site_type(cluster, type))
        for (SiteId site = 0; site < cluster.sites().size(); ++site)
            if (ids.contains(cluster.site(site).id) && cluster.part({site, 0}).type == type)
                named_.push_back(site);
    make_set(named_);
}

Filter::Test Filter::resolve(const Constraint& constraint) {
    Test test{&constraint};
    for (const Constraint& operand : constraint.operands)
        test.operands.push_back(resolve(operand));
    if (constraint.op == Constraint::Op::hostlist)
        for (const std::string& name : constraint.values)
            add_by_name(*cluster_, name, test.sites);
    for (const IdSet::Range ranks : constraint.ranks.ranges())
        add_by_rank(*cluster_, ranks, test.sites);
    make_set(test.sites);
    named_.insert(named_.end(), test.sites.begin(), test.sites.end());
    return test;
}

bool Filter::passes(Vertex vertex) const {
    const auto id = vertex.part == 0 ? cluster_->site(vertex.site).id : cluster_->part(vertex).id;
    return (ids_->empty() || ids_->contains(id)) && holds(test_, vertex);
}

bool Filter::holds(const Test& test, Vertex vertex) const {
    const auto operand_holds = [&](const Test& operand) { return holds(operand, vertex); };
    switch (test.source->op) {
    case Constraint::Op::all:
        return std::ranges::all_of(test.operands, operand_holds);
    case Constraint::Op::any:
        return std::ranges::any_of(test.operands, operand_holds);
    case Constraint::Op::not_all:
        return !std::ranges::all_of(test.operands, operand_holds);
    case Constraint::Op::properties:
        return std::ranges::all_of(test.source->values, [&](const std::string& wanted) {
            return has_property(cluster_->properties(vertex), wanted);
        });
    case Constraint::Op::hostlist:
    case Constraint::Op::ranks:
        break;
    }
    return std::ranges::binary_search(test.sites, vertex.site);
}

} // namespace allot::matching
