#include "matcher/search/explain/best_value.hpp"

#include "matcher/jobspec/comparison.hpp"
#include "matcher/search/explain/wording.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace allot::matching {
namespace {

constexpr std::size_t most_values_shown = 6;

/// The values that a property has on the vertices of some types that are up.
std::set<std::string_view> values_of(const Cluster& cluster, TypeSet types, std::string_view name) {
    std::set<std::string_view> values;
    const auto add = [&](TypeId type, const Properties& properties) {
        for (std::string_view property : properties)
            if (includes(types, set_of(type)) && take_until(property, '=') == name &&
                !property.empty())
                values.insert(property);
    };
    std::vector<bool> seen(cluster.layouts().size());
    for (const Kind& kind : cluster.kinds()) {
        const std::vector<Part>& parts = cluster.layouts()[kind.layout].parts;
        if (kind.down)
            continue;
        add(parts[0].type, kind.properties);
        for (std::size_t id = 1; id < parts.size() && !seen[kind.layout]; ++id)
            if (!parts[id].down)
                add(parts[id].type, parts[id].properties);
        seen[kind.layout] = true;
    }
    return values;
}

std::string describe(const Cluster& cluster, TypeSet types, const Constraint& test) {
    const std::string& name = test.values[0];
    const std::string& relation = test.values[1];
    const std::set<std::string_view> values = values_of(cluster, types, name);
    if (values.empty() || std::ranges::any_of(values, [&](std::string_view value) {
            return compares(value, relation, test.values[2]);
        }))
        return "";
    const std::string opening =
        fmt::format("; no {} has {}: ", wording::singular(cluster.types()[std::countr_zero(types)]),
                    wording::test(test));
    if (relation == "~=") {
        const auto end = std::next(values.begin(),
                                   std::min(std::ssize(values), std::ptrdiff_t{most_values_shown}));
        return fmt::format(
            "{}there {} {}{}", opening, wording::agree(std::ssize(values), "is only", "are"),
            joined(std::vector(values.begin(), end), ", "), end == values.end() ? "" : " and more");
    }
    std::string_view best;
    for (const std::string_view value : values)
        if (Quantity::parse(value) && (best.empty() || compares(value, relation, best)))
            best = value;
    return best.empty() ? ""
                        : fmt::format("{}the {} is {}", opening,
                                      relation[0] == '<' ? "least" : "most", best);
}

/// A comparison under a negation is not asked for.
std::string describe_first(const Cluster& cluster, TypeSet types, const Constraint& constraint) {
    if (constraint.op == Constraint::Op::compare)
        return describe(cluster, types, constraint);
    if (constraint.op != Constraint::Op::not_all)
        for (const Constraint& operand : constraint.operands)
            if (std::string text = describe_first(cluster, types, operand); !text.empty())
                return text;
    return "";
}

} // namespace

std::string describe_failed_comparison(const Search& search) {
    const TypeSet nodes = set_of(search.cluster_index.node);
    std::string text = describe_first(search.cluster, nodes, search.plan.jobspec().constraints);
    for (StepId id = Plan::top + 1; id < search.plan.size() && text.empty(); ++id) {
        const Step& step = search.plan[id];
        text = describe_first(search.cluster, step.is_slot() ? nodes : step.names,
                              step.request->constraints);
    }
    return text;
}

} // namespace allot::matching
