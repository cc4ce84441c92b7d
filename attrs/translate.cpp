#include "attrs/translate.hpp"

#include "attrs/distribution.hpp"
#include "attrs/keys.hpp"
#include "attrs/shapes.hpp"
#include "include/allot.h"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_set>

namespace allot::attrs {
namespace {

using Names = std::vector<std::string>;
using NameSet = std::unordered_set<std::string_view>;

Mention first_cpu_total(const Level& level) {
    return first_given(level.cpu_count, level.cpus_on_node, level.cpu_lists, level.slot_count);
}

/// The first attribute that says how many nodes or slots the level itself has.
Mention first_total(const Level& level) {
    if (!level.shapes.empty())
        return Mention{ALLOT_SLOT};
    const Mention nodes = first_given(level.node_count, level.nodes);
    return nodes.empty() ? first_cpu_total(level) : nodes;
}

/// The first attribute that asks for something.
Mention first_demand(const Level& level) {
    const Mention total = level.groups.empty() ? first_total(level) : Mention{ALLOT_NODES};
    return total.empty() ? first_given(level.cpus_per_slot, level.gpus, level.memory, level.storage,
                                       level.nics, level.pools, level.fabric, level.fabric_type,
                                       level.bandwidth)
                         : total;
}

/// The first attribute that only qualifies a demand, constraints aside.
Mention first_qualifier(const Level& level) {
    return first_given(level.exclusive, level.label, level.reach, level.media,
                       level.gpu_constraint);
}

void refuse_together(Mention attribute, const Reason& other, const Reason& remedy) {
    if (!attribute.empty())
        throw BadRequest("{}: cannot stand beside {}; {}", attribute, other, remedy);
}

/// Whether the array, or one nested in it, gives this trait.
template <auto trait>
bool names(const Level& level) {
    return level.*trait || std::ranges::any_of(level.shapes, names<trait>) ||
           std::ranges::any_of(level.groups, names<trait>);
}

/// A kind of storage or GPU must be about some amount, in its own array or in one nested there.
void check_amounts(const Level& level, const Traits& outer) {
    const bool is_own = (level.reach && !outer.reach) || (level.media && !outer.media);
    if (is_own && !names<&Traits::storage>(level)) {
        throw BadRequest("{}: needs {} to say how much", first_given(level.reach, level.media),
                         Mention{ALLOT_STORAGE});
    }
    if (level.gpu_constraint && !outer.gpu_constraint && !names<&Traits::gpus>(level))
        throw BadRequest("{}: needs {} to say how many", level.gpu_constraint.name,
                         Mention{ALLOT_GPUS});
    for (const auto* nested : {&level.shapes, &level.groups})
        for (const Level& inner : *nested)
            check_amounts(inner, level);
}

Constraint on_hosts(Names names) {
    return {.op = Constraint::Op::hostlist, .values = std::move(names)};
}

Constraint constraint_of(const Level& level) {
    std::vector<Constraint> all = level.required.value_or(std::vector<Constraint>{});
    if (level.excluded && !level.excluded->empty())
        all.push_back(negation(on_hosts(*level.excluded)));
    return all_of(std::move(all));
}

NameSet excluded_by(const Level& level) {
    return level.excluded ? NameSet{level.excluded->begin(), level.excluded->end()} : NameSet{};
}

std::size_t count_requests(std::span<const Request> requests) {
    std::size_t count = requests.size();
    for (const Request& request : requests)
        count += count_requests(request.with);
    return count;
}

/// Where a total was spread evenly over the nodes, lets the matcher spread it otherwise if it must.
void allow_uneven(std::vector<Request>& resources, const Level& level) {
    const std::int64_t nodes = count_nodes(level);
    const std::int64_t slots = level.slot_count ? level.slot_count->min : nodes;
    const bool has_total = level.cpu_count || level.slot_count;
    if (nodes < 2 || !has_total || level.cpus_on_node || level.cpu_lists)
        return;
    const bool spreads_cpus = level.cpu_count && !level.cpus_per_slot && slots == nodes;
    const bool slots_are_alike = level.cpus_per_slot || level.cpu_count.value_or(0) % slots == 0;
    for (Request& node : resources) {
        if (node.type == "node" && spreads_cpus)
            node.with.front().with.front().uneven = true;
        else if (node.type == "node" && slots_are_alike)
            node.with.front().uneven = true;
    }
}

/// Builds the jobspec a group of nodes at a time.
class Translator {
public:
    Translator(const Level& request, Budget& budget)
        : request_(request), budget_(budget), excluded_(excluded_by(request)) {
        jobspec_.constraints = constraint_of(request);
    }

    Translation run() && {
        if (request_.groups.empty()) {
            add_group(request_, {});
            allow_uneven(jobspec_.resources, request_);
        } else {
            refuse_together(first_total(request_), Mention{ALLOT_NODES},
                            "give it inside each group");
        }
        for (std::size_t index = 0; index < request_.groups.size(); ++index) {
            const Level& group = request_.groups[index];
            in_array(ALLOT_NODES, index, [&] { add_group(group, constraint_of(group)); });
        }
        return {std::move(jobspec_), std::move(named_)};
    }

private:
    void add_group(const Level& group, Constraint where) {
        if (first_demand(group).empty())
            throw InputError("asks for nothing");
        if (!group.shapes.empty()) {
            refuse_together(first_cpu_total(group), Mention{ALLOT_SLOT},
                            Reason::format("each shape has its own {} and {}",
                                           Mention{PMIX_NUM_SLOTS}, Mention{PMIX_CPUS_PER_PROC}));
        }
        if (group.node_count && group.node_count->is_range())
            return add_range(group, *group.node_count, std::move(where));
        const std::int64_t nodes = count_nodes(group);
        const std::vector<NodeRun> runs = distribute(group, nodes);
        if (nodes == 0) {
            for (std::size_t copy = 0; copy < group.shapes.size(); ++copy)
                budget_.spend(where);
            ask_for_slots(jobspec_.resources, group, runs.front().counts, where);
            count_new_requests();
            return;
        }
        if (group.nodes) {
            note_names(group, *group.nodes, nodes);
            if (std::ssize(*group.nodes) == nodes) {
                add_named_nodes(group, *group.nodes, runs, where);
                return;
            }
            where = both(std::move(where), on_hosts(*group.nodes));
        }
        for (const NodeRun& run : runs) {
            // Reading the lists paid for one copy.
            if (&run != &runs.front())
                budget_.spend(where);
            ask_for_nodes(jobspec_.resources, group, Count::exactly(run.nodes), run.counts, where);
            count_new_requests();
        }
    }

    void add_range(const Level& group, const Count& range, Constraint where) {
        const Reason remedy =
            Reason::format("say what each node has, with {} or with a single entry in {}",
                           Mention{ALLOT_SLOT}, Mention{PMIX_ALLOC_NUM_CPU_LIST});
        refuse_together(first_given(group.cpu_count, group.slot_count), "a range of nodes", remedy);
        if ((group.cpus_on_node && group.cpus_on_node->size() > 1) ||
            (group.cpu_lists && group.cpu_lists->size() > 1))
            refuse_together(first_cpu_total(group), "a range of nodes", remedy);
        if (group.nodes) {
            note_names(group, *group.nodes, count_nodes(group));
            where = both(std::move(where), on_hosts(*group.nodes));
        }
        ask_for_nodes(jobspec_.resources, group, range, distribute(group, 1).front().counts,
                      std::move(where));
        count_new_requests();
    }

    /// Nodes with the same counts become one request, wherever they stand in the list.
    void add_named_nodes(const Level& group, const Names& names, const std::vector<NodeRun>& runs,
                         const Constraint& where) {
        std::map<NodeCounts, Names, std::greater<>> alike;
        auto next = names.begin();
        for (const NodeRun& run : runs) {
            Names& hosts = alike[run.counts];
            hosts.insert(hosts.end(), next, next + run.nodes);
            next += run.nodes;
        }
        for (auto& [counts, hosts] : alike) {
            const std::int64_t nodes = std::ssize(hosts);
            budget_.spend(where);
            ask_for_nodes(jobspec_.resources, group, Count::exactly(nodes), counts,
                          both(where, on_hosts(std::move(hosts))));
            count_new_requests();
        }
    }

    /// Checks that `nodes` of the names are neither excluded nor certain to go to another group.
    void note_names(const Level& group, const Names& names, std::int64_t nodes) {
        const NameSet excluded_here = &group == &request_ ? NameSet{} : excluded_by(group);
        std::int64_t spare = std::ssize(names) - nodes;
        for (const std::string& name : names) {
            const bool excluded = excluded_.contains(name) || excluded_here.contains(name);
            if ((excluded || taken_.contains(name)) && --spare < 0) {
                throw BadRequest("{}: needs {}, which {}", group.nodes.name, quote(name),
                                 excluded ? Reason::format("{} rules out", Mention{key_exclude})
                                          : Reason{"an earlier group has taken"});
            }
        }
        if (std::ssize(names) == nodes && request_.groups.size() > 1)
            taken_.insert(names.begin(), names.end());
        named_.insert(named_.end(), names.begin(), names.end());
    }

    void count_new_requests() {
        const std::span<const Request> resources = jobspec_.resources;
        requests_ += count_requests(resources.subspan(counted_));
        counted_ = resources.size();
        if (requests_ > limits::requests) {
            throw InputError(fmt::format("the attributes come to more than {} different requests",
                                         limits::requests));
        }
    }

    const Level& request_;
    Budget& budget_;
    NameSet excluded_;
    NameSet taken_;
    Jobspec jobspec_;
    Names named_;
    std::size_t counted_ = 0; ///< top-level requests that `requests_` includes
    std::size_t requests_ = 0;
};

/// Each message starts with the text's origin, which here is the attribute.
Jobspec parse_sent_jobspec(std::string_view text) try {
    limit_size(text, limits::sent_jobspec_bytes, "");
    return parse_jobspec(text, "");
} catch (const InputError& error) {
    throw BadRequest("{}{}", Mention{ALLOT_JOBSPEC}, error.what());
}

Jobspec from_text(const Level& request, std::string_view text) {
    for (const Mention attribute : {first_demand(request), first_qualifier(request)})
        refuse_together(attribute, Mention{ALLOT_JOBSPEC}, "say it in the jobspec");
    Jobspec jobspec = parse_sent_jobspec(text);
    jobspec.constraints = both(std::move(jobspec.constraints), constraint_of(request));
    return jobspec;
}

} // namespace

Translation translate(const Level& request, const Given<std::string_view>& jobspec_text,
                      Budget& budget) {
    if (jobspec_text)
        return {from_text(request, *jobspec_text)};
    check_amounts(request, {});
    if (!first_demand(request).empty())
        return Translator{request, budget}.run();
    for (const Mention attribute :
         {first_qualifier(request), first_given(request.required, request.excluded)})
        if (!attribute.empty())
            throw BadRequest("{}: needs nodes, CPUs or slots to apply to", attribute);
    return {};
}

} // namespace allot::attrs
