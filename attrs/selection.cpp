#include "attrs/selection.hpp"

#include "attrs/distribution.hpp"

namespace allot::attrs {
namespace {

/// The CPUs that a release lists for each node. Other numbers may come with them if they agree,
/// so that a grant's answer can be handed back as it is.
void select_listed_cpus(Selection& part, Level level) {
    const bool is_answer = level.nodes && level.cpu_lists && level.node_count && level.cpu_count;
    const Mention list = first_given(level.cpu_lists, level.cpus_on_node);
    if (level.label || (level.slot_count && !is_answer)) {
        throw BadRequest("{}: a release cannot name both slots and {}",
                         first_given(level.label, level.slot_count), list);
    }
    const std::int64_t nodes = count_nodes(level);
    if ((level.node_count || level.cpu_count) && std::ssize(part.nodes) != nodes) {
        throw BadRequest("{}: in a release, {} is for the nodes that are named, or else "
                         "for all; name exactly the nodes meant",
                         first_given(level.node_count, level.cpu_count), list);
    }
    level.slot_count.reset();
    for (const NodeRun& run : distribute(level, nodes))
        if (level.cpu_lists)
            part.cpu_lists.insert(part.cpu_lists.end(), run.nodes, run.counts.ids);
        else
            part.cpus_on_node.insert(part.cpus_on_node.end(), run.nodes, run.counts.cpus);
}

/// A number of nodes, of CPUs or of slots.
void select_number(Selection& part, const Level& level) {
    // A count that only repeats the length of the node list selects nothing by itself.
    const bool counts_nodes = count_nodes(level) != std::ssize(part.nodes);
    const Mention slots = first_given(level.label, level.slot_count);
    const Mention cpus = first_given(level.cpu_count);
    const Mention nodes = counts_nodes ? level.node_count.name : Mention{};
    if (!nodes.empty() + !cpus.empty() + !slots.empty() > 1) {
        throw BadRequest("{}: a release cannot name both that and {}", nodes.empty() ? cpus : nodes,
                         slots.empty() ? cpus : slots);
    }
    part.node_count = counts_nodes && level.node_count ? level.node_count->min : 0;
    part.cpu_count = level.cpu_count.value_or(0);
    part.slot_count = level.slot_count ? level.slot_count->min : 0;
    part.label = level.label.value_or("");
}

} // namespace

void read_part(AllocRequest& request, const Attributes& attributes, Budget& budget) {
    const Level& level = attributes.level;
    if (level.nodes)
        request.part.nodes = *level.nodes;
    for (const Given<Count>* count : {&level.node_count, &level.slot_count}) {
        if (*count && (*count)->is_range()) {
            throw BadRequest("{}: a {} needs an exact number", count->name,
                             request.directive == Directive::start_step ? "job step" : "release");
        }
    }
    if (attributes.top.lend == 0)
        throw BadRequest("{}: a loan needs a time", attributes.top.lend.name);
    if (level.cpu_lists && level.cpu_lists->size() == 1)
        budget.spend(level.cpu_lists->front().ranges().size() * request.part.nodes.size());
    if (level.cpu_lists || level.cpus_on_node)
        select_listed_cpus(request.part, level);
    else
        select_number(request.part, level);
}

} // namespace allot::attrs
