#include "matcher/write/host_resources.hpp"

namespace allot {
namespace {

void add_once(std::vector<PartId>& sorted, PartId part) {
    if (const auto at = std::ranges::lower_bound(sorted, part); at == sorted.end() || *at != part)
        sorted.insert(at, part);
}

void add_share(HostResources& resources, GpuShare more) {
    resources.gpus.add(more.gpu);
    const auto at = std::ranges::lower_bound(resources.gpu_shares, more.gpu, {}, &GpuShare::gpu);
    if (at != resources.gpu_shares.end() && at->gpu == more.gpu)
        at->share += more.share;
    else
        resources.gpu_shares.insert(at, more);
}

} // namespace

void PartCounter::add(HostResources& resources, const Hold& hold) const {
    const std::vector<Part>& parts = cluster_.layout_of(hold.location).parts;
    const Part& first = parts[hold.begin];
    if (hold.use == Use::shared) {
        if (first.type == nic_)
            add_once(resources.nics, hold.begin);
    } else if (hold.use == Use::drawn && first.type == known_.gpu && first.size == 0) {
        add_share(resources, {first.id, hold.amount});
    } else if (hold.use == Use::drawn) {
        if (parts[first.parent].type == nic_)
            add_once(resources.nics, first.parent);
        add_amount(resources, parts[hold.begin].type, hold.amount);
        if (!has_field(parts[hold.begin].type))
            resources.others.push_back({hold.begin, hold.amount});
    } else if (hold.use == Use::whole) {
        for (PartId top = hold.begin; top < hold.end; top = parts[top].end) {
            add_whole(resources, parts, top);
            if (top != 0 && !has_field(parts[top].type))
                resources.others.push_back({top, parts[top].size});
        }
    }
}

HostResources PartCounter::count(std::span<const Hold> holds) const {
    HostResources resources;
    for (const Hold& hold : holds)
        add(resources, hold);
    return resources;
}

void PartCounter::add_whole(HostResources& resources, const std::vector<Part>& parts,
                            PartId top) const {
    for (PartId id = top; id < parts[top].end; ++id) {
        const Part& part = parts[id];
        if (part.down)
            continue;
        if (part.type == known_.core) {
            resources.cores.add(part.id);
            if (cpusets_ == Cpusets::gather)
                add_place(resources, parts, id);
        } else if (part.type == known_.hwthread) {
            resources.threads.add(part.id);
            const Part& parent = parts[part.parent];
            if (id == top || parent.type != known_.core) {
                resources.by_thread = true;
                add_place(resources, parts, id);
                if (parent.type == known_.core)
                    resources.split_cores.add(parent.id);
            }
        } else if (part.type == known_.gpu) {
            resources.gpus.add(part.id);
        } else if (part.type == nic_) {
            add_once(resources.nics, id);
        } else {
            add_amount(resources, part.type, part.size);
        }
    }
}

void PartCounter::add_place(HostResources& resources, const std::vector<Part>& parts,
                            PartId cpu) const {
    resources.cpuset.add(parts[cpu].cpuset);
    while (cpu != 0 && parts[cpu].type != known_.numa)
        cpu = parts[cpu].parent;
    if (cpu != 0 && parts[cpu].id >= 0 && cpusets_ == Cpusets::gather)
        resources.numa.add(parts[cpu].id);
}

void PartCounter::add_amount(HostResources& resources, TypeId type, Amount amount) const {
    if (type == known_.memory)
        resources.memory += amount;
    else if (type == known_.ssd)
        resources.storage += amount;
}

bool PartCounter::has_field(TypeId type) const {
    return type == known_.core || type == known_.hwthread || type == known_.gpu ||
           type == known_.memory || type == known_.ssd;
}

} // namespace allot
