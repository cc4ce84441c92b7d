#include "attrs/shapes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

// The shapes, where * marks `exclusive: false`:
//
//     whole nodes       slot[N] → node[1] → what one slot needs besides CPUs
//     a range of them   node[N-M] → the same
//     parts of nodes    node[N] → slot[k] → core, gpu, memory, ssd
//                               → nic* → bandwidth
//     loose slots       slot[k] → core, gpu, memory, ssd, nic*
//
// A copy of a slot stays inside one node if it can, so storage from further away has to be asked
// for outside the slot:
//
//     rack, N nodes     slot[N] → node*[1] → as above
//                               → ssd
//     rack, loose       slot[k] → rack*[1] → slot[1] → as above
//                                          → ssd
//     cluster           one ssd request for the total, at the top level
//
// Any other pool outside the nodes adds a slot around that, whose copies each lie in the lowest
// vertex that has both:
//
//     slot[k] → slot[1] → as above
//             → pool

namespace allot::attrs {
namespace {

constexpr std::string_view default_label = "task";
/// For a slot that only ties other slots to their storage.
constexpr std::string_view group_label = "group";

/// Slots that are all alike.
struct Slots {
    const Traits& traits;
    Count count;
    Count cpus;
    const IdSet& ids;
};

Request vertices(std::string_view type, Count count = {}) {
    return {.type = std::string{type}, .count = std::move(count)};
}

Request shared(std::string_view type) {
    Request request = vertices(type);
    request.exclusive = false;
    return request;
}

Request slot(std::string_view label, Count count, std::vector<Request> with) {
    Request request = vertices("slot", std::move(count));
    request.label = label;
    request.with = std::move(with);
    return request;
}

Request bytes_of(std::string_view type, Amount bytes) {
    const bool whole = bytes % mebibyte == 0;
    Request request = vertices(type, Count::exactly(whole ? bytes / mebibyte : bytes));
    request.unit = whole ? "MiB" : "B";
    return request;
}

Constraint with_property(std::string property) {
    return {.op = Constraint::Op::properties, .values = {std::move(property)}};
}

Constraint with_any_of(const std::vector<std::string>& properties) {
    std::vector<Constraint> each;
    std::ranges::transform(properties, std::back_inserter(each), with_property);
    return any_of(std::move(each));
}

std::string_view label_of(const Traits& traits) {
    return traits.label ? *traits.label : default_label;
}

bool has_storage(const Traits& traits, Reach reach) {
    return traits.storage > 0 && traits.reach.value_or(Reach::node) == reach;
}

/// The storage of `count` slots on each of `nodes` nodes, as one request.
Request storage(const Traits& traits, const Count& count = {}, std::int64_t nodes = 1) {
    const Reach reach = traits.reach.value_or(Reach::node);
    const Mention name = traits.storage.name;
    if (count.is_range()) {
        throw BadRequest("{}: {} storage needs an exact number of slots, not {}", name,
                         name_of(reach), count.text());
    }
    Request ssd =
        bytes_of("ssd", times(times(traits.storage.value_or(0), count.min, name), nodes, name));
    ssd.constraints = with_property(fmt::format("reach={}", name_of(reach)));
    // Outside the slot, only the label says whose it is.
    if (reach != Reach::node)
        ssd.label = label_of(traits);
    if (traits.media)
        ssd.constraints = both(std::move(ssd.constraints), with_any_of(*traits.media));
    return ssd;
}

Request gpus(const Gpus& wanted, const Traits& traits) {
    Request gpu = vertices("gpu", Count::exactly(wanted.count));
    gpu.share = wanted.share;
    gpu.constraints = traits.gpu_constraint.value_or(Constraint{});
    if (!wanted.model.empty())
        gpu.constraints = both(comparison("model", "~=", wanted.model), std::move(gpu.constraints));
    return gpu;
}

Request memory(Amount bytes) {
    if (bytes != all_memory)
        return bytes_of("memory", bytes);
    Request all = vertices("memory");
    all.takes_all = true;
    return all;
}

/// The Standard's own examples of a fabric's type are protocols, which any NIC that carries IP has.
Request nic(const Traits& traits) {
    Request request = shared("nic");
    if (const auto& type = traits.fabric_type) {
        request.constraints = *type == "tcp" || *type == "udp" || *type == "ip"
                                  ? with_any_of({"ip", "fabric=ethernet", "fabric=" + *type})
                                  : with_property("fabric=" + *type);
    }
    return request;
}

/// What slots draw from pools outside their nodes, by how many levels up those are.
using OuterDraws = std::multimap<int, Request>;

void add_outer_draws(OuterDraws& draws, const Traits& traits, const Count& slots = {}) {
    for (auto [wanted, levels_up] : traits.pools.value_or(std::vector<PoolDraw>{})) {
        if (levels_up == 0)
            continue;
        if (slots.is_range())
            throw BadRequest("{}: {} needs an exact number of slots on each node, not {}",
                             traits.pools.name, wanted.type, slots.text());
        wanted.amount = times(wanted.amount, slots.min, traits.pools.name);
        draws.emplace(levels_up, request_for(wanted))->second.label = label_of(traits);
    }
}

/// The nearest pool is tied first, or a further one would let it be in any group.
Request tied_to(const OuterDraws& draws, Request slots) {
    for (const auto& [levels_up, pool] : draws) {
        const Count count = std::exchange(slots.count, Count{});
        slots = slot(group_label, count, {std::move(slots), pool});
    }
    return slots;
}

/// What one slot needs inside its node, besides CPUs.
void add_devices(std::vector<Request>& with, const Traits& traits) {
    if (traits.gpus && traits.gpus->count > 0)
        with.push_back(gpus(*traits.gpus, traits));
    if (traits.memory > 0)
        with.push_back(memory(traits.memory.value_or(0)));
    if (has_storage(traits, Reach::node))
        with.push_back(storage(traits));
    for (const PoolDraw& draw : traits.pools.value_or(std::vector<PoolDraw>{}))
        if (draw.levels_up == 0)
            with.push_back(request_for(draw.wanted));
    if (traits.nics > 0) {
        with.push_back(nic(traits));
        with.back().count = Count::exactly(traits.nics.value_or(0));
    }
}

/// The NIC that each node must have.
void add_nic(std::vector<Request>& with, const Traits& traits) {
    if (!traits.fabric && !traits.fabric_type && !traits.bandwidth)
        return;
    with.push_back(nic(traits));
    if (traits.bandwidth > 0)
        with.back().with.push_back(
            vertices("bandwidth", Count::exactly(traits.bandwidth.value_or(0))));
}

Request slot_request(const Slots& slots) {
    std::vector<Request> with;
    with.push_back(vertices(slots.traits.hwthreads == true ? "hwthread" : "core", slots.cpus));
    with.back().ids = slots.ids;
    add_devices(with, slots.traits);
    with.back().nearest = slots.traits.nics > 0;
    return slot(label_of(slots.traits), slots.count, std::move(with));
}

/// The level's shapes of slot or, if it has none, the one or two that its counts divide into.
std::vector<Slots> slots_in(const Level& level, const NodeCounts& counts) {
    std::vector<Slots> slots;
    for (const Level& shape : level.shapes) {
        slots.push_back({shape, shape.slot_count.value_or(Count{}),
                         shape.cpus_per_slot.value_or(Count{}), counts.ids});
    }
    if (!slots.empty())
        return slots;
    const std::int64_t size = counts.cpus / counts.slots;
    const std::int64_t larger = counts.cpus % counts.slots;
    if (larger > 0)
        slots.push_back({level, Count::exactly(larger), Count::exactly(size + 1), counts.ids});
    const Count cpus = size > 0 ? Count::exactly(size) : level.cpus_per_slot.value_or(Count{});
    slots.push_back({level, Count::exactly(counts.slots - larger), cpus, counts.ids});
    return slots;
}

/// Whether the level says anything about what to do with a node's CPUs.
bool divides_nodes(const Level& level) {
    return level.cpu_count || level.cpus_on_node || level.cpu_lists || level.slot_count ||
           level.cpus_per_slot || !level.shapes.empty() || level.exclusive == false;
}

/// The attribute, if any, that means nothing until it is known how many nodes there are.
Mention needs_node_count(const Level& level) {
    if (level.exclusive == true)
        return level.exclusive.name;
    return level.bandwidth > 0 ? level.bandwidth.name : Mention{};
}

/// A range of nodes is a single request, so that the scheduler can vary its count.
void check_range(const Level& level, const std::vector<Slots>& all) {
    for (const Slots& slots : all) {
        if (has_storage(slots.traits, Reach::rack) || has_storage(slots.traits, Reach::cluster)) {
            throw BadRequest("{}: storage outside the nodes needs an exact number of them",
                             slots.traits.storage.name);
        }
    }
    if (level.label && !divides_nodes(level)) {
        throw BadRequest("{}: a range of whole nodes has no slots to name; give {} too",
                         level.label.name, Mention{PMIX_CPUS_PER_PROC});
    }
}

Request beside_rack_storage(Request slots, const Traits& traits) {
    const Count count = std::exchange(slots.count, Count{});
    Request rack = shared("rack");
    rack.with = {std::move(slots), storage(traits)};
    return slot(group_label, count, {std::move(rack)});
}

void add_cluster_storage(std::vector<Request>& resources, const std::vector<Slots>& all,
                         std::int64_t nodes) {
    for (const Slots& slots : all)
        if (has_storage(slots.traits, Reach::cluster))
            resources.push_back(storage(slots.traits, slots.count, nodes));
}

} // namespace

void ask_for_nodes(std::vector<Request>& resources, const Level& level, const Count& nodes,
                   const NodeCounts& counts, Constraint where) {
    const std::vector<Slots> all = slots_in(level, counts);
    const bool divided = divides_nodes(level);

    Request node = vertices("node");
    node.constraints = std::move(where);
    std::vector<Request> on_rack;
    OuterDraws draws;
    for (const Slots& slots : all) {
        if (divided)
            node.with.push_back(slot_request(slots));
        else
            add_devices(node.with, level);
        if (has_storage(slots.traits, Reach::rack))
            on_rack.push_back(storage(slots.traits, slots.count));
        add_outer_draws(draws, slots.traits, slots.count);
    }
    add_nic(node.with, level);
    const bool is_bare_range = nodes.is_range() && draws.empty();
    if (divided || is_bare_range)
        node.exclusive = level.exclusive.value_or(!divided);
    if (nodes.is_range())
        check_range(level, all);

    if (node.exclusive.has_value() && on_rack.empty() && draws.empty()) {
        node.count = nodes;
        resources.push_back(std::move(node));
    } else {
        on_rack.insert(on_rack.begin(), std::move(node));
        resources.push_back(tied_to(
            draws, slot(divided ? group_label : label_of(level), nodes, std::move(on_rack))));
    }
    add_cluster_storage(resources, all, nodes.min);
}

void ask_for_slots(std::vector<Request>& resources, const Level& level, const NodeCounts& counts,
                   const Constraint& where) {
    const std::vector<Slots> all = slots_in(level, counts);
    if (const Mention attribute = needs_node_count(level); !attribute.empty()) {
        if (all.size() > 1 || all.front().count != Count{}) {
            throw BadRequest(
                "{}: applies to each node, so several slots need {} or a list of nodes too",
                attribute, Mention{PMIX_ALLOC_NUM_NODES});
        }
        Level one_slot = level;
        one_slot.slot_count.emplace();
        ask_for_nodes(resources, one_slot, Count{}, counts, where);
        return;
    }
    for (const Slots& slots : all) {
        Request request = slot_request(slots);
        request.constraints = where;
        add_nic(request.with, level);
        if (has_storage(slots.traits, Reach::rack))
            request = beside_rack_storage(std::move(request), slots.traits);
        OuterDraws draws;
        add_outer_draws(draws, slots.traits);
        resources.push_back(tied_to(draws, std::move(request)));
    }
    add_cluster_storage(resources, all, 1);
}

} // namespace allot::attrs
