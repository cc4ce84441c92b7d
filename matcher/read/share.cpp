#include "matcher/read/share.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/jobspec/comparison.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

/// Removes the parts that are `unwanted` once their own contents have been dealt with.
template <typename Predicate>
void prune(Resource& resource, Predicate unwanted) {
    for (Resource& part : resource.contents)
        prune(part, unwanted);
    std::erase_if(resource.contents, unwanted);
}

void keep_cpus(const IdSet& cpus, Resource& node) {
    prune(node, [&](const Resource& part) {
        if (part.type == "hwthread")
            return part.cpuset.empty() || !cpus.contains(part.cpuset.ranges().front().first);
        return part.type == "core" && part.contents.empty();
    });
    const std::vector<Resource*> cores = all_of_type(node, "core");
    if (cores.empty() && !cpus.empty())
        throw InputError(fmt::format("the node has none of the CPUs {}", cpus.text()));
    for (Resource* core : cores) {
        core->cpuset.clear();
        for (const Resource& thread : core->contents)
            core->cpuset.add(thread.cpuset);
    }
}

void keep_gpus(const IdSet& gpus, Resource& node) {
    if (static_cast<std::size_t>(gpus.size()) > max_location_parts)
        throw InputError(fmt::format("that makes more than {} parts", max_location_parts));
    prune(node,
          [&](const Resource& part) { return part.type == "gpu" && !gpus.contains(part.id); });
    std::erase_if(node.gpus, [&](const GpuIdentity& known) { return !gpus.contains(known.gpu); });
    IdSet present;
    for (const Resource* gpu : all_of_type(node, "gpu"))
        present.add(gpu->id);
    for (const auto [first, last] : gpus.ranges())
        for (std::int64_t id = first; id <= last; ++id)
            if (!present.contains(id))
                node.add({"gpu", id});
}

/// A site may call its cards anything, and its users ask for them by that name.
void add_to_models(const std::string& type, Resource& node) {
    for (Resource* gpu : all_of_type(node, "gpu")) {
        const auto model = std::ranges::find_if(
            gpu->properties, [](const std::string& one) { return one.starts_with("model="); });
        if (model == gpu->properties.end())
            add_defaults(gpu->properties, {"model=" + type});
        else if (!compares(model->substr(model->find('=') + 1), "~=", type))
            *model += '-' + type;
    }
}

/// Shrinks `pools` to `limit` in all, as evenly as their sizes allow. Returns what is left over.
Amount divide(Amount limit, std::vector<Resource*> pools) {
    std::ranges::stable_sort(pools, {}, &Resource::size);
    for (auto left = std::ssize(pools); Resource * pool : pools) {
        pool->size = std::min(pool->size, limit / mebibyte / left-- * mebibyte);
        limit -= pool->size;
    }
    return limit;
}

/// Linux gives a process the memory nearest to its cores first, so that is what is kept.
void keep_memory(Amount limit, Resource& node) {
    std::vector<Resource*> near;
    std::vector<Resource*> far;
    Amount unused = limit;
    for (Resource* domain : all_in(node))
        for (Resource& part : domain->contents)
            if (part.type == "memory") {
                (all_of_type(*domain, "core").empty() ? far : near).push_back(&part);
                unused = std::max<Amount>(unused - part.size, -1);
            }
    if (unused >= 0)
        return;
    divide(divide(limit, near), far);
    prune(node, [](const Resource& part) { return part.type == "memory" && part.size == 0; });
}

} // namespace

void keep_only(const NodeShare& share, Resource& node) {
    if (share.cpus)
        keep_cpus(*share.cpus, node);
    if (share.gpus)
        keep_gpus(*share.gpus, node);
    if (const std::string type = as_word(share.gpu_type); !type.empty())
        add_to_models(type, node);
    if (share.memory)
        keep_memory(*share.memory, node);
    prune(node, [](const Resource& part) {
        return (part.type == "socket" || part.type == "numa") && part.contents.empty();
    });
}

} // namespace allot
