#include "matcher/search/filter.hpp"

#include "matcher/jobspec/comparison.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>

namespace allot::matching {
namespace {

void make_set(std::vector<LocationId>& locations) {
    std::ranges::sort(locations);
    locations.erase(std::unique(locations.begin(), locations.end()), locations.end());
}

void add_by_name(const Cluster& cluster, const std::string& name,
                 std::vector<LocationId>& locations) {
    const std::optional<LocationId> found = cluster.resolve_location(name);
    if (found && cluster.is_host(*found)) {
        locations.push_back(*found);
    } else if (found) {
        // Unlike hosts, racks in different rows may share a name.
        for (LocationId location = 0; location < cluster.locations().size(); ++location)
            if (cluster.location(location).name == name)
                locations.push_back(location);
    }
}

void add_by_rank(const Cluster& cluster, IdSet::Range ranks, std::vector<LocationId>& locations) {
    const auto rank = [&](LocationId host) { return cluster.location(host).rank; };
    locations.insert(locations.end(),
                     std::ranges::lower_bound(cluster.hosts(), ranks.first, {}, rank),
                     std::ranges::upper_bound(cluster.hosts(), ranks.last, {}, rank));
}

bool is_location_type(const Cluster& cluster, TypeId type) {
    return std::ranges::any_of(cluster.layouts(),
                               [=](const Layout& layout) { return layout.parts[0].type == type; });
}

} // namespace

bool passes(const Properties& properties, std::string_view wanted) {
    if (has_property(properties, wanted))
        return true;
    const std::size_t equals = wanted.find('=');
    if (equals == std::string_view::npos)
        return false;
    const auto value = property_value(properties, wanted.substr(0, equals));
    return value && is_same_size(*value, wanted.substr(equals + 1));
}

Filter::Filter(const Cluster& cluster, const Constraint& constraint, const IdSet& ids, TypeId type)
    : cluster_(&cluster), ids_(&ids), test_(resolve(constraint)) {
    if (!ids.empty() && is_location_type(cluster, type))
        for (LocationId location = 0; location < cluster.locations().size(); ++location)
            if (ids.contains(cluster.location(location).id) &&
                cluster.part({location, 0}).type == type)
                named_.push_back(location);
    make_set(named_);
}

Filter::Test Filter::resolve(const Constraint& constraint) {
    Test test{&constraint};
    for (const Constraint& operand : constraint.operands)
        test.operands.push_back(resolve(operand));
    if (constraint.op == Constraint::Op::hostlist)
        for (const std::string& name : constraint.values)
            add_by_name(*cluster_, name, test.locations);
    for (const IdSet::Range ranks : constraint.ranks.ranges())
        add_by_rank(*cluster_, ranks, test.locations);
    make_set(test.locations);
    named_.insert(named_.end(), test.locations.begin(), test.locations.end());
    return test;
}

bool Filter::passes(Vertex vertex) const {
    const auto id =
        vertex.part == 0 ? cluster_->location(vertex.location).id : cluster_->part(vertex).id;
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
            return matching::passes(cluster_->properties(vertex), wanted);
        });
    case Constraint::Op::compare:
        // A node with GPUs of two kinds has two values of `gpu_memory`.
        return std::ranges::any_of(cluster_->properties(vertex), [&](std::string_view property) {
            const std::vector<std::string>& terms = test.source->values;
            return take_until(property, '=') == terms[0] && compares(property, terms[1], terms[2]);
        });
    case Constraint::Op::hostlist:
    case Constraint::Op::ranks:
        break;
    }
    return std::ranges::binary_search(test.locations, vertex.location);
}

} // namespace allot::matching
