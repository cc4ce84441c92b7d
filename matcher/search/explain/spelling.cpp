#include "matcher/search/explain/spelling.hpp"

#include "matcher/text/suggest.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <set>

namespace allot::matching {
namespace {

template <class Visit>
bool any_properties(const Cluster& cluster, Visit visit) {
    const auto in_layout = [&](const Layout& layout) {
        return std::ranges::any_of(layout.parts, visit, &Part::properties);
    };
    return std::ranges::any_of(cluster.kinds(), visit, &Kind::properties) ||
           std::ranges::any_of(cluster.layouts(), in_layout);
}

std::string unknown_property(const Cluster& cluster, const std::string& wanted) {
    if (any_properties(cluster, [&](const Properties& had) { return passes(had, wanted); }))
        return "";
    const bool has_value = wanted.find('=') != std::string::npos;
    std::set<std::string_view> known;
    any_properties(cluster, [&](const Properties& had) {
        for (const std::string_view property : had)
            known.insert(has_value ? property : property.substr(0, property.find('=')));
        return false;
    });
    return fmt::format("nothing has the property '{}'{}", wanted,
                       suggestion(wanted, std::vector(known.begin(), known.end())));
}

std::string unknown_host(const Cluster& cluster, const std::string& wanted) {
    if (cluster.resolve_location(wanted))
        return "";
    std::vector<std::string_view> known;
    for (const LocationId host : cluster.hosts())
        known.emplace_back(cluster.location(host).name);
    return fmt::format("the cluster has no host '{}'{}", wanted, suggestion(wanted, known));
}

/// A name under a negation is not asked for, and cannot be why a request fails.
std::string unknown_in(const Cluster& cluster, const Constraint& constraint, bool negated) {
    if (constraint.op == Constraint::Op::compare)
        return negated ? "" : unknown_property(cluster, constraint.values[0]);
    const auto check = constraint.op == Constraint::Op::hostlist ? unknown_host : unknown_property;
    for (const std::string& name : constraint.values)
        if (std::string text = negated ? "" : check(cluster, name); !text.empty())
            return text;
    negated ^= constraint.op == Constraint::Op::not_all;
    for (const Constraint& operand : constraint.operands)
        if (std::string text = unknown_in(cluster, operand, negated); !text.empty())
            return text;
    return "";
}

} // namespace

std::string describe_unknown_type(const Cluster& cluster, const std::string& type) {
    std::vector<std::string_view> known{"slot", "xor_slot"};
    for (const Type& had : cluster.types())
        known.emplace_back(had.name);
    return fmt::format("the cluster has no type '{}'{}", type, suggestion(type, known));
}

std::string describe_unknown_name(const Cluster& cluster, const Plan& plan) {
    std::string text = unknown_in(cluster, plan.jobspec().constraints, false);
    for (StepId id = Plan::top + 1; id < plan.size() && text.empty(); ++id)
        text = unknown_in(cluster, plan[id].request->constraints, false);
    return text;
}

} // namespace allot::matching
