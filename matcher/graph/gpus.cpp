#include "matcher/graph/gpus.hpp"

#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

std::string_view vendor_of(const Part* gpu) {
    return property_value(gpu->properties, "vendor").value_or("");
}

bool goes_by_its_id(const Part* gpu) {
    return !has_property(gpu->properties, "index") && !has_property(gpu->properties, "tiles");
}

void add_devices(const Part* gpu, std::vector<std::string>& devices) {
    const auto index = to_integer(property_value(gpu->properties, "index").value_or(""));
    const std::string card = fmt::format("{}:{}", vendor_of(gpu), index.value_or(gpu->id));
    const auto tiles = split(property_value(gpu->properties, "tiles").value_or(""), '+');
    if (tiles.empty())
        devices.push_back(card);
    for (const std::string_view tile : tiles)
        devices.push_back(fmt::format("{}.{}", card, tile));
}

} // namespace

GpuSelection select_gpus(const Cluster& cluster, LocationId host, const IdSet& ids) {
    GpuSelection selection{ids};
    if (ids.empty())
        return selection;
    std::vector<const Part*> gpus;
    for (const Part& part : cluster.layout_of(host).parts)
        if (part.type == cluster.known().gpu)
            gpus.push_back(&part);
    std::ranges::sort(gpus, {}, &Part::id);
    const bool is_plain = std::ranges::all_of(gpus, [&](const Part* gpu) {
        return vendor_of(gpu) == vendor_of(gpus.front()) && goes_by_its_id(gpu);
    });

    std::erase_if(gpus, [&](const Part* gpu) { return !ids.contains(gpu->id); });
    for (const Part* gpu : gpus) {
        if (const GpuIdentity* known = cluster.gpu_identity(host, gpu->id);
            known && !known->uuid.empty())
            selection.uuids.push_back(known->uuid);
        if (is_plain)
            selection.vendor = vendor_of(gpu);
        else
            add_devices(gpu, selection.devices);
    }
    if (std::ssize(selection.uuids) != ids.size())
        selection.uuids.clear();
    return selection;
}

} // namespace allot
