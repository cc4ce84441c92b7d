#include "attrs/block_request.hpp"

#include "attrs/blocks.hpp"
#include "attrs/distribution.hpp"
#include "attrs/keys.hpp"

#include <algorithm>
#include <utility>

namespace allot::attrs {
namespace {

constexpr Mention block_attribute{key_block};

template <class T>
void give(Given<T>& field, T value) {
    if (field)
        throw BadRequest("{}: cannot stand beside {}", field.name, block_attribute);
    field.emplace(std::move(value));
    field.name = block_attribute;
}

void give_hardware(Level& level, const Block& block) {
    if (const std::int64_t cpus = block.cores + block.hwthreads)
        give(level.cpus_per_slot, Count::exactly(cpus));
    if (block.hwthreads > 0)
        give(level.hwthreads, true);
    if (block.gpus > 0)
        give(level.gpus, Gpus{block.gpus});
    if (block.nics > 0)
        give(level.nics, block.nics);
    if (block.memory_mib > 0)
        give(level.memory, block.memory_mib * mebibyte);
    if (block.storage_mib > 0)
        give(level.storage, block.storage_mib * mebibyte);
}

} // namespace

void expand_block(Attributes& attributes, Directive directive, const RequestContext& context) {
    const TopLevel& top = attributes.top;
    Level& level = attributes.level;
    if (!top.block) {
        if (top.block_count)
            throw BadRequest("{}: needs {} to say which", top.block_count.name, block_attribute);
        return;
    }
    const Mention total = first_given(level.node_count, level.slot_count, level.cpu_count,
                                      level.cpus_on_node, level.cpu_lists);
    if (!total.empty() || !level.shapes.empty() || !level.groups.empty()) {
        throw BadRequest("{}: takes its count from {}, and no other count or shape",
                         block_attribute, Mention{key_block_count});
    }
    give(level.label, *top.block);
    const bool asks = directive == Directive::create || directive == Directive::extend;
    if (!asks && !top.block_count)
        return;

    const Block& block = context.blocks->at(*top.block);
    const Count count = Count::exactly(times(
        top.block_count.value_or(1), std::max<std::int64_t>(block.nodes, 1), block_attribute));
    give(asks && block.nodes > 0 ? level.node_count : level.slot_count, count);
    if (!asks)
        return;
    give_hardware(level, block);
    if (block.nodes > 0)
        give(level.exclusive, true);
    // A list of nodes only says where the slots may be.
    if (block.nodes == 0 && level.nodes) {
        Constraint among{.op = Constraint::Op::hostlist, .values = std::move(*level.nodes)};
        level.nodes.reset();
        (level.required ? *level.required : level.required.emplace()).push_back(std::move(among));
    }
}

} // namespace allot::attrs
