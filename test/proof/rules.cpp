#include "test/proof/rules.hpp"

#include "test/proof/links.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace allot::proof {
namespace {

bool has(const Spot& spot, const std::string& wanted) {
    return std::ranges::any_of(spot.properties, [&](const std::string& property) {
        return property == wanted || property.starts_with(wanted + "=");
    });
}

/// The trees have no property whose value is not a whole number.
bool passes(const Spot& spot, const Constraint& comparison) {
    const std::string prefix = comparison.values[0] + "=";
    const std::string& relation = comparison.values[1];
    return std::ranges::any_of(spot.properties, [&](const std::string& property) {
        if (!property.starts_with(prefix))
            return false;
        const int excess =
            std::stoi(property.substr(prefix.size())) - std::stoi(comparison.values[2]);
        return relation == "<"    ? excess < 0
               : relation == "<=" ? excess <= 0
               : relation == ">"  ? excess > 0
                                  : excess >= 0;
    });
}

bool meets(const Tree& tree, int vertex, const Constraint& constraint) {
    const auto operand_holds = [&](const Constraint& operand) {
        return meets(tree, vertex, operand);
    };
    switch (constraint.op) {
    case Constraint::Op::all:
        return std::ranges::all_of(constraint.operands, operand_holds);
    case Constraint::Op::any:
        return std::ranges::any_of(constraint.operands, operand_holds);
    case Constraint::Op::not_all:
        return !std::ranges::all_of(constraint.operands, operand_holds);
    case Constraint::Op::properties:
        return std::ranges::all_of(constraint.values,
                                   [&](const std::string& one) { return has(tree[vertex], one); });
    case Constraint::Op::compare:
        return passes(tree[vertex], constraint);
    case Constraint::Op::hostlist:
        return std::ranges::count(constraint.values, tree[tree.location_of(vertex)].name) > 0;
    case Constraint::Op::ranks:
        return constraint.ranks.contains(tree[tree.location_of(vertex)].rank);
    }
    return false;
}

/// Rules 1 and 8. `shunned` is the hosts that fail the job's constraints, and all inside them.
Set suitable_vertices(const Tree& tree, const Need& need, const Set& shunned) {
    const Request& request = *need.request;
    Set found;
    for (const int vertex : members(tree.of_type(request.type))) {
        const Set taken = need.kind == Need::Kind::whole ? tree.subtree(vertex) : Set().set(vertex);
        found[vertex] = !tree.is_down(vertex) && (taken & shunned).none() &&
                        meets(tree, vertex, request.constraints) &&
                        (request.ids.empty() || request.ids.contains(tree[vertex].id));
    }
    return found;
}

/// Rules 2 and 3.
Need describe(const Tree& tree, const Request& request, std::uint32_t index, bool under_slot) {
    Need need{.request = &request, .index = index, .count = request.count.min};
    const std::vector<int> alike = members(tree.of_type(request.type));
    if (request.is_slot()) {
        need.kind = Need::Kind::slot;
    } else if (!alike.empty() && !tree[alike.front()].unit.empty()) {
        need.kind = Need::Kind::pool;
        need.scale = scale_of(request.unit.empty() ? tree[alike.front()].unit : request.unit);
        if (request.takes_all)
            need.scale = scale_of("MiB");
    } else if (request.share > 0) {
        need.kind = Need::Kind::share;
    } else if (request.exclusive.value_or(under_slot || request.with.empty())) {
        need.kind = Need::Kind::whole;
    }
    return need;
}

std::vector<Need> needs_of(const Tree& tree, const std::vector<Request>& requests, bool under_slot,
                           const Set& shunned) {
    std::vector<Need> needs;
    for (const Request& request : requests) {
        Need need = describe(tree, request, needs.size(), under_slot);
        need.suitable = suitable_vertices(tree, need, shunned);
        need.with = needs_of(tree, request.with, under_slot || request.is_slot(), shunned);
        needs.push_back(std::move(need));
    }
    return needs;
}

void gather_named_types(const Need& slot, std::set<std::string>& types) {
    for (const Need& need : slot.with)
        if (need.kind == Need::Kind::slot)
            gather_named_types(need, types);
        else
            types.insert(need.request->type);
}

void confine_copies(const Tree& tree, Need& slot) {
    std::set<std::string> types;
    gather_named_types(slot, types);
    Set holders = tree.below(outside);
    for (const std::string& type : types) {
        const Set alike = tree.of_type(type);
        for (const int vertex : members(holders))
            holders[vertex] = (tree.below(vertex) & alike).any();
    }
    slot.suitable = holders;
    slot.names_one_type = types.size() == 1;
}

void confine_all_copies(const Tree& tree, std::vector<Need>& needs) {
    for (Need& need : needs) {
        if (need.kind == Need::Kind::slot)
            confine_copies(tree, need);
        confine_all_copies(tree, need.with);
    }
}

/// Rule 13.
void set_slots_apart(std::vector<Need>& needs, const std::string& type, const Set& zones) {
    for (Need& need : needs)
        if (need.kind == Need::Kind::slot) {
            need.is_apart = true;
            need.suitable = zones;
        } else if (need.request->type != type) {
            set_slots_apart(need.with, type, zones);
        }
}

void gather_all_types(const Need& need, std::set<std::string>& types) {
    types.insert(need.request->type);
    for (const Need& inner : need.with)
        gather_all_types(inner, types);
}

/// Rule 16.
void list_feeds(const Tree& tree, Need& slot) {
    std::set<std::string> types;
    gather_all_types(slot, types);
    for (const std::string& type : types) {
        const Set pools = tree.of_type(type) & pools_that_feed(tree);
        if (pools.none())
            continue;
        for (const Set& barred : std::exchange(slot.barred_by_feeds, {}))
            for (const int pool : members(pools))
                slot.barred_by_feeds.push_back(barred | Set(pools).reset(pool) |
                                               unfed_by(tree, pool));
    }
}

bool is_alternative(const Need& need) {
    return need.request->is_alternative();
}

/// The list in which the first undecided `xor_slot` is written.
std::vector<Need>* first_open_group(std::vector<Need>& needs) {
    for (Need& need : needs) {
        if (is_alternative(need) && std::ranges::count_if(needs, is_alternative) > 1)
            return &needs;
        if (std::vector<Need>* group = first_open_group(need.with))
            return group;
    }
    return nullptr;
}

/// Rule 9.
void list_choices(Choice job, std::vector<Choice>& choices) {
    std::vector<Need>* group = first_open_group(job);
    if (group == nullptr) {
        choices.push_back(std::move(job));
        return;
    }
    const std::vector<Need> written = *group;
    for (const Need& chosen : written) {
        if (!is_alternative(chosen))
            continue;
        *group = written;
        std::erase_if(*group, [&](const Need& other) {
            return is_alternative(other) && other.index != chosen.index;
        });
        list_choices(job, choices);
    }
}

Need* find_uneven(Need& need) {
    if (need.is_apart)
        return nullptr;
    if (need.request->uneven)
        return &need;
    for (Need& inner : need.with)
        if (Need* found = find_uneven(inner))
            return found;
    return nullptr;
}

void list_spreads(Choice& nodes, std::size_t at, std::int64_t left, std::vector<Choice>& choices) {
    if (at == nodes.size() && left == 0)
        choices.push_back(nodes);
    for (std::int64_t count = 1; at < nodes.size() && count <= left; ++count) {
        find_uneven(nodes[at])->count = count;
        list_spreads(nodes, at + 1, left - count, choices);
    }
}

} // namespace

bool spreads_slots(const Tree& tree, const Jobspec& jobspec) {
    return !jobspec.spread.empty() &&
           std::ranges::all_of(members(tree.of_type(jobspec.spread)),
                               [&](int one) { return tree[tree.location_of(one)].is_host(); });
}

std::vector<Choice> choices_of(const Tree& tree, const Jobspec& jobspec) {
    Set shunned;
    for (const int host : members(tree.hosts()))
        if (!meets(tree, host, jobspec.constraints))
            shunned |= tree.subtree(host);
    std::vector<Choice> choices;
    list_choices(needs_of(tree, jobspec.resources, false, shunned), choices);
    for (Choice& choice : choices) {
        confine_all_copies(tree, choice);
        for (Need& need : choice)
            if (need.kind == Need::Kind::slot)
                list_feeds(tree, need);
        if (spreads_slots(tree, jobspec))
            set_slots_apart(choice, jobspec.spread, tree.of_type(jobspec.spread));
    }
    return choices;
}

std::vector<Choice> uneven_choices_of(const Choice& even) {
    Choice nodes;
    std::int64_t total = 0;
    for (Need node : even) {
        const Need* spread = find_uneven(node);
        if (spread == nullptr || node.request->type != "node")
            return {};
        total += node.count * spread->count;
        const std::int64_t count = std::exchange(node.count, 1);
        nodes.insert(nodes.end(), count, node);
    }
    std::vector<Choice> choices;
    list_spreads(nodes, 0, total, choices);
    return choices;
}

Choice with_any_spread(Choice even) {
    for (Need& node : even)
        find_uneven(node)->is_spread_unevenly = true;
    return even;
}

/// Rule 6.
std::vector<int> places_for_copy(const Tree& tree, const Need& slot, int scope) {
    if (slot.is_apart)
        return members(slot.suitable & tree.below(scope));
    const Set hosts = slot.suitable & tree.hosts();
    if (scope != outside && hosts[tree.location_of(scope)])
        return {scope};
    if ((hosts & tree.below(scope)).any())
        return members(hosts & tree.below(scope));
    if (slot.names_one_type)
        return {scope};
    std::vector<int> lowest =
        members(slot.suitable & (scope == outside ? tree.below(scope) : tree.subtree(scope)));
    std::erase_if(lowest, [&](int vertex) { return (tree.below(vertex) & slot.suitable).any(); });
    return lowest;
}

std::optional<std::int64_t> next_accepted(const Count& count, std::int64_t value) {
    std::int64_t next = value;
    if (!count.listed.empty())
        do
            ++next;
        while (next < count.max && !count.listed.contains(next));
    else if (count.step == '+')
        next += count.operand;
    else if (count.step == '*')
        next *= count.operand;
    else
        for (std::int64_t power = 1; power < count.operand; ++power)
            next *= value;
    return next <= count.max ? std::optional(next) : std::nullopt;
}

const Need* first_range(const std::vector<Need>& needs) {
    for (const Need& need : needs) {
        if (need.request->count.max > need.count)
            return &need;
        if (const Need* inner = first_range(need.with))
            return inner;
    }
    return nullptr;
}

bool accepts(const Count& count, std::int64_t value) {
    std::optional<std::int64_t> accepted = count.min;
    while (accepted && *accepted < value)
        accepted = next_accepted(count, *accepted);
    return accepted == value;
}

} // namespace allot::proof
