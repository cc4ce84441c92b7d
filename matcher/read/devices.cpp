#include "matcher/read/devices.hpp"

#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

namespace allot {
namespace {

std::string_view name_of(hwloc_obj_t object) {
    return object->name ? object->name : "";
}

hwloc_const_cpuset_t cpus_near(hwloc_topology_t topology, hwloc_obj_t device) {
    return hwloc_get_non_io_ancestor_obj(topology, device)->cpuset;
}

std::vector<hwloc_obj_t> os_devices_of(hwloc_obj_t card) {
    std::vector<hwloc_obj_t> devices;
    for (hwloc_obj_t child = card->io_first_child; child; child = child->next_sibling)
        if (child->type == HWLOC_OBJ_OS_DEVICE)
            devices.push_back(child);
    return devices;
}

/// A library through which hwloc sees GPUs. A display adapter is seen through none of them.
struct Backend {
    std::string_view prefix; ///< of its devices' names
    std::string_view vendor; ///< empty if it serves several
    /// Management libraries list every GPU by its true number. Compute runtimes list only the
    /// visible ones, from 0.
    bool sees_all;
};

/// The best numbers come first.
constexpr Backend backends[] = {{"nvml", "nvidia", true},
                                {"rsmi", "amd", true},
                                {"cuda", "nvidia", false},
                                {"ze", "intel", false},
                                {"opencl", "", false}};

/// One backend's view of a GPU.
struct Sighting {
    hwloc_obj_t device;
    const Backend* backend;
    std::string vendor;
};

std::string vendor_of(hwloc_obj_t device, const Backend& backend) {
    if (!backend.vendor.empty())
        return std::string(backend.vendor);
    const std::string maker = lower_case(as_word(info(device, "GPUVendor")));
    return maker.starts_with("advanced-micro") ? "amd" : maker.substr(0, maker.find('-'));
}

std::vector<Sighting> all_sightings(hwloc_topology_t topology) {
    std::vector<Sighting> sightings;
    for (hwloc_obj_t device : objects_of(topology, HWLOC_OBJ_OS_DEVICE)) {
        const std::string_view opencl_type = info(device, "OpenCLDeviceType");
        const bool is_tile = device->parent->type == HWLOC_OBJ_OS_DEVICE;
        const hwloc_obj_osdev_type_t type = device->attr->osdev.type;
        if ((type != HWLOC_OBJ_OSDEV_GPU && type != HWLOC_OBJ_OSDEV_COPROC) || is_tile ||
            (!opencl_type.empty() && opencl_type != "GPU") || trailing_number(name_of(device)) < 0)
            continue;
        for (const Backend& backend : backends)
            if (name_of(device).starts_with(backend.prefix))
                sightings.push_back({device, &backend, vendor_of(device, backend)});
    }
    return sightings;
}

/// One for each GPU. A card that one backend lists several times is partitioned into as many.
std::vector<Sighting> distinct_gpus(std::vector<Sighting> sightings) {
    std::map<hwloc_obj_t, const Backend*> best;
    std::set<hwloc_obj_t> computing_cards;
    std::set<std::string> computing_vendors;
    for (const Sighting& seen : sightings) {
        const Backend*& known = best.try_emplace(seen.device->parent, seen.backend).first->second;
        known = std::min(known, seen.backend);
        if (!seen.backend->sees_all) {
            computing_cards.insert(seen.device->parent);
            computing_vendors.insert(seen.vendor);
        }
    }
    std::erase_if(sightings, [&](const Sighting& seen) {
        const bool hidden = computing_vendors.contains(seen.vendor) &&
                            !computing_cards.contains(seen.device->parent);
        return hidden || seen.backend != best[seen.device->parent];
    });
    return sightings;
}

/// The GPUs that the environment leaves visible, if it lists them by number.
std::optional<std::vector<std::int64_t>> visible_gpus(const std::string& vendor) {
    static const std::map<std::string, const char*> variables{{"nvidia", "CUDA_VISIBLE_DEVICES"},
                                                              {"amd", "ROCR_VISIBLE_DEVICES"},
                                                              {"intel", "ZE_AFFINITY_MASK"}};
    const auto variable = variables.find(vendor);
    const char* list = variable == variables.end() ? nullptr : std::getenv(variable->second);
    if (!list)
        return std::nullopt;
    std::vector<std::int64_t> numbers;
    for (const std::string_view entry : split(list, ',')) {
        const std::optional<std::int64_t> number = to_integer(entry);
        if (!number)
            return std::nullopt;
        numbers.push_back(*number);
    }
    return numbers;
}

/// Negative if the GPU is hidden.
std::int64_t number_of(const Sighting& gpu, Source source) {
    const std::int64_t number = trailing_number(name_of(gpu.device));
    const auto visible = source == Source::this_machine ? visible_gpus(gpu.vendor) : std::nullopt;
    if (!visible)
        return number;
    if (gpu.backend->sees_all)
        return std::ranges::count(*visible, number) > 0 ? number : -1;
    return number < std::ssize(*visible) ? (*visible)[number] : -1;
}

Resource gpu_of(const Sighting& seen, std::int64_t number) {
    Resource gpu{"gpu", number};
    if (!seen.vendor.empty())
        gpu.properties.push_back("vendor=" + seen.vendor);
    for (const char* key : {"GPUModel", "LevelZeroModel"})
        if (const std::string model = as_word(info(seen.device, key)); !model.empty())
            add_defaults(gpu.properties, {"model=" + model});
    return gpu;
}

/// Each vendor's runtime counts from 0, but a grant lists GPUs by number alone. So where numbers
/// clash, the better backend keeps its own and the other's follow on.
std::vector<LocalPart> find_gpus(hwloc_topology_t topology, Source source) {
    std::vector<Sighting> sightings = distinct_gpus(all_sightings(topology));
    std::ranges::stable_sort(sightings, {}, &Sighting::backend);
    std::vector<LocalPart> gpus;
    std::vector<std::size_t> clashing;
    std::set<std::int64_t> taken;
    for (const Sighting& seen : sightings) {
        const std::int64_t number = number_of(seen, source);
        if (number < 0 || number > limits::id)
            continue;
        if (!taken.insert(number).second)
            clashing.push_back(gpus.size());
        gpus.push_back({gpu_of(seen, number), cpus_near(topology, seen.device)});
    }
    for (const std::size_t at : clashing) {
        Resource& gpu = gpus[at].resource;
        gpu.properties.push_back(fmt::format("index={}", gpu.id));
        gpu.id = *taken.insert(*taken.rbegin() + 1).first;
    }
    return gpus;
}

constexpr unsigned pci_nvme = 0x0108;
constexpr unsigned pci_ethernet = 0x0200;
constexpr unsigned pci_fabric = 0x0208;
constexpr unsigned pci_vendor_cray = 0x17db;

/// Empty for a card that is on no fabric, such as a wireless one.
std::string fabric_of(hwloc_obj_t card) {
    std::string fabric;
    const auto& pci = card->attr->pcidev;
    for (hwloc_obj_t port : os_devices_of(card)) {
        const hwloc_obj_osdev_type_t type = port->attr->osdev.type;
        if (type != HWLOC_OBJ_OSDEV_NETWORK && type != HWLOC_OBJ_OSDEV_OPENFABRICS)
            continue;
        if (port->subtype)
            return lower_case(as_word(port->subtype));
        if (pci.class_id == pci_ethernet)
            fabric = pci.vendor_id == pci_vendor_cray ? "slingshot" : "ethernet";
        else if (type == HWLOC_OBJ_OSDEV_OPENFABRICS)
            fabric = pci.class_id == pci_fabric ? "omnipath" : "infiniband";
    }
    return fabric;
}

/// Only RDMA devices tell hwloc the state of their ports.
bool has_no_link(hwloc_obj_t card) {
    constexpr std::string_view active = "4";
    return std::ranges::any_of(os_devices_of(card), [&](hwloc_obj_t device) {
        const std::string_view first = info(device, "Port1State");
        return !first.empty() && first != active && info(device, "Port2State") != active;
    });
}

/// hwloc knows the speed of the PCI slot, but not that of the wire. Linux does.
Amount live_megabits(hwloc_obj_t card) {
    Amount total = 0;
    for (hwloc_obj_t port : os_devices_of(card)) {
        Amount speed = 0;
        std::ifstream(fmt::format("/sys/class/net/{}/speed", name_of(port))) >> speed;
        total += std::max<Amount>(speed, 0);
    }
    return total;
}

/// A drive's namespaces make one pool.
Amount nvme_bytes(hwloc_obj_t card) {
    Amount kibibytes = 0;
    if (card->attr->pcidev.class_id == pci_nvme)
        for (hwloc_obj_t space : os_devices_of(card))
            kibibytes += std::clamp<Amount>(to_integer(info(space, "Size")).value_or(0), 0,
                                            limits::count / 1024);
    return std::min(kibibytes, limits::count / 1024) / 1024 * mebibyte;
}

} // namespace

std::vector<LocalPart> find_devices(hwloc_topology_t topology, Source source) {
    std::vector<LocalPart> parts = find_gpus(topology, source);
    const bool is_live = source == Source::this_machine && hwloc_topology_is_thissystem(topology);
    std::int64_t nics = 0;
    std::int64_t drives = 0;
    for (hwloc_obj_t card : objects_of(topology, HWLOC_OBJ_PCI_DEVICE)) {
        if (const std::string fabric = fabric_of(card); !fabric.empty()) {
            Resource nic{.type = "nic", .id = nics++, .properties = {"fabric=" + fabric}};
            nic.down = has_no_link(card);
            if (const Amount speed = is_live ? live_megabits(card) : 0; speed > 0)
                nic.add(bandwidth_pool(speed));
            parts.push_back({std::move(nic), cpus_near(topology, card)});
        } else if (const Amount bytes = nvme_bytes(card); bytes > 0) {
            Resource drive = byte_pool("ssd", bytes);
            drive.id = drives++;
            drive.properties = {"medium=nvme"};
            parts.push_back({std::move(drive), cpus_near(topology, card)});
        }
    }
    return parts;
}

std::string_view info(hwloc_obj_t object, const char* name) {
    const char* value = hwloc_obj_get_info_by_name(object, name);
    return value ? value : "";
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t at = nullptr; (at = hwloc_get_next_obj_by_type(topology, type, at));)
        objects.push_back(at);
    return objects;
}

} // namespace allot
