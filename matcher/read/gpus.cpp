#include "matcher/read/gpus.hpp"

#include "matcher/read/gpu_cards.hpp"
#include "matcher/read/gpu_matrices.hpp"
#include "matcher/read/visibility.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace allot {
namespace {

/// The GPUs of one vendor.
using Gpus = std::vector<Gpu*>;

/// Unless told otherwise CUDA counts the fastest card first, which among like cards is the order
/// of the bus.
bool cuda_counts_by_bus(hwloc_topology_t topology) {
    std::set<unsigned> kinds;
    for (hwloc_obj_t card : nvidia_cards(topology))
        kinds.insert(card->attr->pcidev.device_id);
    return kinds.size() <= 1 || noted_variable(topology, "CUDA_DEVICE_ORDER") == "PCI_BUS_ID";
}

bool is_named(const Gpu& gpu, const GpuName& name) {
    if (name.uuid.empty())
        return gpu.number == name.number;
    const std::string wanted = lower_case(name.uuid);
    return lower_case(gpu.uuid).starts_with(wanted) ||
           (gpu.is_mig() &&
            (lower_case(gpu.card_uuid).starts_with(wanted) ||
             lower_case(fmt::format("MIG-{}/{}", gpu.card_uuid, gpu.instance)) == wanted));
}

/// One GPU, or the MIG instances of one card; none for a number that is too high.
Gpus named_by(const GpuName& name, const GpuList& list, Gpus gpus) {
    std::erase_if(gpus, [&](const Gpu* gpu) { return !is_named(*gpu, name); });
    const bool is_several = std::ranges::any_of(gpus, [&](const Gpu* gpu) {
        return gpu->number != gpus.front()->number ||
               (gpu != gpus.front() && lower_case(name.uuid).starts_with("mig-"));
    });
    if (!name.uuid.empty() && (gpus.empty() || is_several))
        throw InputError(fmt::format("{} names {}, which is the UUID of {} on this machine",
                                     list.variable, quote(name.uuid),
                                     is_several ? "several GPUs" : "no GPU known"));
    return gpus;
}

Gpus listed_in(const std::optional<GpuList>& list, const Gpus& gpus) {
    if (!list)
        return gpus;
    const bool are_all_known = std::ranges::all_of(gpus, &Gpu::has_true_number);
    Gpus listed;
    for (const GpuName& name : list->names) {
        const Gpus named = named_by(name, *list, gpus);
        if (named.empty() && are_all_known)
            break;
        listed.insert(listed.end(), named.begin(), named.end());
    }
    return listed;
}

/// A compute runtime has applied `list` already, so its nth GPU is the list's nth entry.
void recover_names(const std::optional<GpuList>& list, Gpus& gpus) {
    if (!list)
        return;
    std::erase_if(gpus, [&](const Gpu* gpu) {
        return !gpu->has_true_number && gpu->number >= std::ssize(list->names);
    });
    for (Gpu* gpu : gpus) {
        if (gpu->has_true_number)
            continue;
        const GpuName& name = list->names[gpu->number];
        gpu->uuid = name.uuid;
        gpu->number = name.uuid.empty() ? name.number : gpu->number;
        gpu->tiles = name.tiles.empty() ? gpu->tiles : name.tiles;
    }
}

void number_by_bus(const std::vector<hwloc_obj_t>& cards, const Gpus& gpus) {
    for (Gpu* gpu : gpus)
        if (const auto at = std::ranges::find(cards, gpu->card);
            at != cards.end() && !gpu->has_true_number)
            gpu->number = at - cards.begin();
}

Gpus visible_to_cuda(hwloc_topology_t topology, Gpus gpus) {
    const std::optional<GpuList> list = noted_list(topology, "CUDA_VISIBLE_DEVICES");
    std::vector<hwloc_obj_t> cards = nvidia_cards(topology);
    if (!list) {
        // CUDA does not count cards that a cgroup bars.
        std::erase_if(cards,
                      [&](auto card) { return !std::ranges::count(gpus, card, &Gpu::card); });
        number_by_bus(cards, gpus);
        return gpus;
    }
    recover_names(list, gpus);
    const auto numbers =
        std::ranges::count_if(list->names, [](const GpuName& name) { return name.uuid.empty(); });
    if (numbers == 0 || cuda_counts_by_bus(topology)) {
        gpus = listed_in(list, gpus);
        if (numbers < std::ssize(list->names))
            number_by_bus(cards, gpus);
        return gpus;
    }
    // The numbers follow CUDA's opinion of the cards' speed, so only CUDA can tell their meaning.
    if (std::ranges::any_of(gpus, &Gpu::is_seen_by_runtime)) {
        std::erase_if(gpus, [](const Gpu* gpu) { return !gpu->is_seen_by_runtime; });
        number_by_bus(cards, gpus);
    } else if (listed_in(list, gpus).size() < gpus.size()) {
        throw InputError("CUDA_VISIBLE_DEVICES counts the fastest GPU first, and these differ; "
                         "set CUDA_DEVICE_ORDER=PCI_BUS_ID, or name the GPUs by UUID");
    }
    return gpus;
}

/// ROCr filters first. HIP, or else OpenCL, then filters what is left.
Gpus visible_to_rocm(hwloc_topology_t topology, Gpus gpus, bool has_nvidia) {
    const std::optional<GpuList> rocr = noted_list(topology, "ROCR_VISIBLE_DEVICES");
    const std::optional<GpuList> opencl =
        narrowed(rocr, noted_list(topology, "GPU_DEVICE_ORDINAL"));
    std::optional<GpuList> hip = noted_list(topology, "HIP_VISIBLE_DEVICES");
    if (!hip && !has_nvidia)
        hip = noted_list(topology, "CUDA_VISIBLE_DEVICES");
    recover_names(opencl, gpus);
    return listed_in(narrowed(rocr, hip), listed_in(opencl, gpus));
}

Gpus visible_to_level_zero(hwloc_topology_t topology, Gpus gpus) {
    if (const auto selector = noted_variable(topology, "ONEAPI_DEVICE_SELECTOR");
        selector && std::ranges::any_of(*selector, is_digit))
        throw InputError("ONEAPI_DEVICE_SELECTOR picks GPUs by number, which only SYCL obeys; "
                         "pick them with ZE_AFFINITY_MASK");
    recover_names(noted_list(topology, "ZE_AFFINITY_MASK"), gpus);
    return gpus;
}

/// A card that its vendor's runtime does not see, though it sees others, was hidden from whoever
/// saved the topology. CUDA sees only one MIG instance at a time, so that proves nothing.
void drop_unseen(const Gpus& all, Gpus& visible) {
    if (std::ranges::any_of(all, &Gpu::is_seen_by_runtime) &&
        std::ranges::none_of(all, &Gpu::is_mig))
        std::erase_if(visible, [](const Gpu* gpu) { return !gpu->is_seen_by_runtime; });
}

std::set<const Gpu*> visible_among(hwloc_topology_t topology, std::vector<Gpu>& all) {
    std::map<std::string, Gpus> by_vendor;
    for (Gpu& gpu : all)
        by_vendor[gpu.vendor].push_back(&gpu);
    std::set<const Gpu*> visible;
    for (const auto& [vendor, gpus] : by_vendor) {
        Gpus left = gpus;
        if (vendor == "nvidia")
            left = visible_to_cuda(topology, gpus);
        else if (vendor == "amd")
            left = visible_to_rocm(topology, gpus, by_vendor.contains("nvidia"));
        else if (vendor == "intel")
            left = visible_to_level_zero(topology, gpus);
        drop_unseen(gpus, left);
        visible.insert(left.begin(), left.end());
    }
    return visible;
}

Resource part_of(const Gpu& gpu) {
    Resource part{"gpu", gpu.number};
    Properties& properties = part.properties;
    if (!gpu.vendor.empty())
        properties.push_back("vendor=" + gpu.vendor);
    if (!gpu.model.empty())
        properties.push_back("model=" + gpu.model);
    // The driver keeps a little, and a card sold with 40 GB should pass `memory>=40G`.
    if (gpu.memory > 0)
        properties.push_back(memory_property((gpu.memory + gibibyte - 1) / gibibyte * gibibyte));
    if (!gpu.tiles.empty())
        properties.push_back(fmt::format("tiles={}", joined(gpu.tiles, "+")));
    if (gpu.is_mig())
        properties.emplace_back("mig");
    return part;
}

} // namespace

// Each vendor's runtime counts from 0, and MIG instances have no numbers, but a grant lists GPUs by
// number alone. So the first GPU with a number keeps it, and the others follow the highest.
NodeGpus find_gpus(hwloc_topology_t topology) {
    std::vector<Gpu> all = list_gpus(topology);
    const std::set<const Gpu*> visible = visible_among(topology, all);
    std::int64_t next = 0;
    for (const Gpu* gpu : visible)
        next = std::max(next, gpu->number + 1);

    NodeGpus found;
    std::set<std::int64_t> taken;
    std::map<const Gpu*, std::int64_t> ids;
    for (const Gpu* gpu : visible) {
        Resource part = part_of(*gpu);
        if (!taken.insert(part.id).second) {
            if (!gpu->is_mig())
                part.properties.push_back(fmt::format("index={}", part.id));
            part.id = next++;
        }
        ids[gpu] = part.id;
        found.identities.push_back({part.id, gpu->uuid, bus_id_of(gpu->card)});
        found.parts.push_back({std::move(part), cpus_near(topology, gpu->card), gpu->card});
    }
    found.links = links_in_matrices(topology, ids);
    return found;
}

} // namespace allot
