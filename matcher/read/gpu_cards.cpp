#include "matcher/read/gpu_cards.hpp"

#include "matcher/read/nvml.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

namespace allot {
namespace {

/// A library through which hwloc sees GPUs. A display adapter is seen through none of them.
struct Backend {
    std::string_view prefix; ///< of its devices' names
    std::string_view vendor; ///< empty if it serves several
    bool is_management;
};

/// The best numbers come first.
constexpr Backend backends[] = {{"nvml", "nvidia", true},
                                {"rsmi", "amd", true},
                                {"cuda", "nvidia", false},
                                {"ze", "intel", false},
                                {"opencl", "", false}};

bool is_gpu_of(const Backend& backend, hwloc_obj_t device) {
    const std::string_view opencl_type = info(device, "OpenCLDeviceType");
    const hwloc_obj_osdev_type_t type = device->attr->osdev.type;
    const std::int64_t number = trailing_number(name_of(device));
    const bool is_tile = device->parent->type == HWLOC_OBJ_OS_DEVICE;
    return name_of(device).starts_with(backend.prefix) && number >= 0 && number <= limits::id &&
           (type == HWLOC_OBJ_OSDEV_GPU || type == HWLOC_OBJ_OSDEV_COPROC) && !is_tile &&
           (opencl_type.empty() || opencl_type == "GPU");
}

/// Every library's view of a card, the best first.
std::vector<std::pair<const Backend*, hwloc_obj_t>> views_of(hwloc_obj_t card) {
    std::vector<std::pair<const Backend*, hwloc_obj_t>> views;
    for (const Backend& backend : backends)
        for (hwloc_obj_t device : os_devices_of(card))
            if (is_gpu_of(backend, device))
                views.emplace_back(&backend, device);
    return views;
}

bool is_seen_by_runtime(hwloc_obj_t card) {
    return std::ranges::any_of(views_of(card),
                               [](auto& view) { return !view.first->is_management; });
}

std::string vendor_of(hwloc_obj_t device, const Backend& backend) {
    if (!backend.vendor.empty())
        return std::string(backend.vendor);
    const std::string maker = lower_case(as_word(info(device, "GPUVendor")));
    return maker.starts_with("advanced-micro") ? "amd" : maker.substr(0, maker.find('-'));
}

std::string model_of(hwloc_obj_t device) {
    const std::string model = as_word(info(device, "GPUModel"));
    return model.empty() ? as_word(info(device, "LevelZeroModel")) : model;
}

Amount memory_of(hwloc_obj_t device) {
    for (const char* key : {"CUDAGlobalMemorySize", "RSMIVRAMSize", "LevelZeroHBMSize",
                            "LevelZeroDDRSize", "OpenCLGlobalMemorySize"})
        if (const Amount bytes = size_info(device, key); bytes > 0)
            return bytes;
    return 0;
}

/// ROCr wants all 16 digits, where hwloc drops leading zeros. It does not take the longer form
/// that AMD SMI gives.
std::string uuid_of(hwloc_obj_t device) {
    const std::string_view amd = info(device, "AMDUUID");
    if (!amd.empty() && amd.size() <= 16)
        return fmt::format("GPU-{:0>16}", amd);
    return std::string(info(device, "NVIDIAUUID"));
}

Gpu gpu_of(hwloc_obj_t device, const Backend& backend) {
    Gpu gpu{.card = device->parent,
            .device = device,
            .vendor = vendor_of(device, backend),
            .number = trailing_number(name_of(device)),
            .has_true_number = backend.is_management,
            .is_seen_by_runtime = is_seen_by_runtime(device->parent),
            .model = model_of(device),
            .memory = memory_of(device),
            .uuid = uuid_of(device)};
    for (hwloc_obj_t tile : os_devices_of(device))
        gpu.tiles.push_back(trailing_number(name_of(tile)));

    const auto views = views_of(gpu.card);
    const bool is_partition = views.size() > 1 && views[1].first == &backend;
    for (const auto& [other, view] : views) {
        if (gpu.model.empty())
            gpu.model = model_of(view);
        if (gpu.memory == 0 && !is_partition)
            gpu.memory = memory_of(view);
    }
    return gpu;
}

/// Published topologies have their UUIDs blanked, and AMD's partitions may share one.
void forget_useless_uuids(std::vector<Gpu>& gpus) {
    std::map<std::string, int> uses;
    for (const Gpu& gpu : gpus)
        ++uses[gpu.uuid];
    for (Gpu& gpu : gpus)
        if (uses[gpu.uuid] > 1 || gpu.uuid.find_first_not_of("GPU-0") == std::string::npos ||
            gpu.uuid.find_first_not_of("GPUMI-/0123456789abcdefABCDEF") != std::string::npos)
            gpu.uuid.clear();
}

/// Those of which NVML was asked directly. It numbers the cards in the order of the bus.
std::vector<Gpu> gpus_from_nvml(hwloc_topology_t topology) {
    std::vector<Gpu> gpus;
    std::int64_t number = 0;
    for (hwloc_obj_t card : nvidia_cards(topology)) {
        const std::vector<NvmlDevice> devices = noted_nvml_devices(card);
        if (devices.empty())
            continue;
        // A card that is divided into MIG instances cannot itself be used.
        for (const NvmlDevice& device : std::span(devices).subspan(devices.size() > 1 ? 1 : 0))
            gpus.push_back({.card = card,
                            .vendor = "nvidia",
                            .number = number,
                            .has_true_number = true,
                            .is_seen_by_runtime = is_seen_by_runtime(card),
                            .model = device.model,
                            .memory = device.memory,
                            .uuid = device.uuid,
                            .card_uuid = devices.front().uuid,
                            .instance = device.instance});
        ++number;
    }
    return gpus;
}

} // namespace

std::vector<Gpu> list_gpus(hwloc_topology_t topology) {
    std::vector<Gpu> gpus = gpus_from_nvml(topology);
    const std::vector<hwloc_obj_t> devices = objects_of(topology, HWLOC_OBJ_OS_DEVICE);
    for (const Backend& backend : backends)
        for (hwloc_obj_t device : devices)
            if (is_gpu_of(backend, device) && views_of(device->parent).front().first == &backend &&
                noted_nvml_devices(device->parent).empty())
                gpus.push_back(gpu_of(device, backend));
    forget_useless_uuids(gpus);
    return gpus;
}

} // namespace allot
