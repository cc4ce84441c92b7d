#include "matcher/read/node_parts.hpp"

#include "matcher/read/devices.hpp"
#include "matcher/read/gpus.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <span>

namespace allot {
namespace {

struct CpuKind {
    int rank = -1;         ///< 0 is the slowest
    std::string_view type; ///< as Intel's CPUs give it
    double speed = 0;      ///< in whatever measure Linux has; 0 if in none
};

CpuKind cpu_kind(hwloc_topology_t topology, int index) {
    CpuKind kind;
    unsigned count = 0;
    hwloc_info_s* infos = nullptr;
    hwloc_cpukinds_get_info(topology, index, nullptr, &kind.rank, &count, &infos, 0);
    for (const hwloc_info_s& entry : std::span(infos, count)) {
        const std::string_view name = entry.name;
        if (name == "CoreType")
            kind.type = entry.value;
        else if (name == "LinuxCapacity" || (name == "FrequencyMaxMHz" && kind.speed == 0))
            kind.speed = to_number(entry.value).value_or(0);
    }
    return kind;
}

/// "performance" or "efficiency" for each of hwloc's kinds of CPU; none unless there are both.
std::vector<std::string_view> core_kinds(hwloc_topology_t topology) {
    // Like cores that boost a few percent higher than their neighbours are a kind to hwloc too.
    constexpr double slow = 0.85;
    const int count = hwloc_cpukinds_get_nr(topology, 0);
    std::vector<std::string_view> names;
    for (int index = 0; index < count; ++index) {
        const CpuKind kind = cpu_kind(topology, index);
        bool is_small = kind.rank == 0;
        if (!kind.type.empty())
            is_small = kind.type == "IntelAtom";
        else if (kind.speed > 0)
            is_small = kind.speed < slow * cpu_kind(topology, count - 1).speed;
        names.emplace_back(is_small ? "efficiency" : "performance");
    }
    if (std::ranges::adjacent_find(names, std::ranges::not_equal_to{}) == names.end())
        names.clear();
    return names;
}

/// A thread that lies in no core counts as one.
std::vector<LocalPart> find_cores(hwloc_topology_t topology) {
    const std::vector<std::string_view> kinds = core_kinds(topology);
    std::vector<LocalPart> cores;
    for (hwloc_obj_t thread : objects_of(topology, HWLOC_OBJ_PU)) {
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
        const hwloc_const_cpuset_t cpus = (core ? core : thread)->cpuset;
        if (cores.empty() || cores.back().cpus != cpus) {
            cores.push_back({{"core", (core ? core : thread)->logical_index}, cpus});
            const int kind = hwloc_cpukinds_get_by_cpuset(topology, cpus, 0);
            if (kind >= 0 && !kinds.empty())
                cores.back().resource.properties = {fmt::format("kind={}", kinds[kind])};
        }
        cores.back().resource.cpuset.add(thread->os_index);
        cores.back().resource.add({"hwthread", thread->logical_index}).cpuset.add(thread->os_index);
    }
    return cores;
}

/// Linux shows the memory of some NVIDIA GPUs as NUMA nodes. Newer hwloc says which they are. To
/// older hwloc they are nodes that never had a CPU.
std::vector<hwloc_obj_t> host_memory(hwloc_topology_t topology) {
    const bool has_nvidia =
        std::ranges::any_of(objects_of(topology, HWLOC_OBJ_PCI_DEVICE), [](hwloc_obj_t card) {
            return card->attr->pcidev.vendor_id == pci_vendor_nvidia;
        });
    std::vector<hwloc_obj_t> nodes = objects_of(topology, HWLOC_OBJ_NUMANODE);
    std::erase_if(nodes, [&](hwloc_obj_t numa) {
        return numa->subtype ? numa->subtype == std::string_view("GPUMemory")
                             : has_nvidia && hwloc_bitmap_iszero(numa->complete_cpuset);
    });
    return nodes;
}

/// The bandwidth and latency that the nearest CPUs get, where the firmware tells them.
Properties speed_of(hwloc_topology_t topology, hwloc_obj_t numa) {
    Properties properties;
    for (const auto& [attribute, name] : {std::pair{HWLOC_MEMATTR_ID_BANDWIDTH, "bandwidth_mib_s"},
                                          std::pair{HWLOC_MEMATTR_ID_LATENCY, "latency_ns"}}) {
        hwloc_location nearest{};
        hwloc_uint64_t value = 0;
        if (hwloc_memattr_get_best_initiator(topology, attribute, numa, 0, &nearest, &value) == 0)
            properties.push_back(fmt::format("{}={}", name, value));
    }
    return properties;
}

/// A module's place up to its channel: "p0_node0_channel2" for "P0_Node0_Channel2_Dimm1". Empty
/// for a name like "DIMM_A1", whose letter is the channel to one maker and the socket to another.
std::string channel_of(hwloc_obj_t module) {
    for (const char* key : {"BankLocation", "DeviceLocation"}) {
        const std::string place = lower_case(trim(info(module, key)));
        if (const std::size_t at = place.find("channel"); at != std::string::npos)
            return place.substr(0, place.find("dimm", at));
    }
    return "";
}

/// The channels that hold a module, or 0 unless the firmware names that of each.
std::size_t count_memory_channels(hwloc_topology_t topology) {
    std::set<std::string> channels;
    for (hwloc_obj_t object : objects_of(topology, HWLOC_OBJ_MISC))
        if (object->subtype && object->subtype == std::string_view("MemoryModule"))
            channels.insert(channel_of(object));
    return channels.contains("") ? 0 : channels.size();
}

Resource memory_of(hwloc_topology_t topology, hwloc_obj_t numa) {
    // Whole MiB, since like nodes differ by the few pages that their firmware keeps.
    const auto bytes = std::min<hwloc_uint64_t>(numa->attr->numanode.local_memory, limits::count);
    Resource memory = byte_pool("memory", static_cast<Amount>(bytes) / mebibyte * mebibyte);
    if (numa->subtype)
        memory.properties.push_back("kind=" + lower_case(as_word(numa->subtype)));
    add_defaults(memory.properties, speed_of(topology, numa));
    return memory;
}

std::vector<LocalPart> find_memory(hwloc_topology_t topology) {
    std::vector<LocalPart> pools;
    for (hwloc_obj_t numa : host_memory(topology))
        if (Resource pool = memory_of(topology, numa); pool.size > 0) {
            pool.id = std::ssize(pools);
            pools.push_back({std::move(pool), numa->cpuset});
        }
    return pools;
}

/// A domain is a smallest set of CPUs with memory of their own, of however many kinds.
std::vector<LocalPart> find_numa_domains(hwloc_topology_t topology) {
    std::vector<hwloc_obj_t> nodes = host_memory(topology);
    std::erase_if(nodes, [](hwloc_obj_t numa) { return hwloc_bitmap_iszero(numa->cpuset); });
    std::vector<LocalPart> domains;
    for (hwloc_obj_t numa : nodes) {
        const auto supersedes = [&](hwloc_obj_t other) {
            return hwloc_bitmap_isequal(other->cpuset, numa->cpuset)
                       ? other->logical_index < numa->logical_index
                       : hwloc_bitmap_isincluded(other->cpuset, numa->cpuset) != 0;
        };
        if (std::ranges::none_of(nodes, supersedes))
            domains.push_back({{.type = "numa",
                                .id = std::ssize(domains),
                                .properties = speed_of(topology, numa)},
                               numa->cpuset});
    }
    return domains;
}

/// Sockets and NUMA domains, each before those that it contains.
std::vector<LocalPart> find_containers(hwloc_topology_t topology) {
    std::vector<LocalPart> containers;
    for (hwloc_obj_t package : objects_of(topology, HWLOC_OBJ_PACKAGE))
        if (!hwloc_bitmap_iszero(package->cpuset))
            containers.push_back({{"socket", package->logical_index}, package->cpuset});
    std::ranges::move(find_numa_domains(topology), std::back_inserter(containers));
    std::ranges::stable_sort(containers, std::greater{},
                             [](const LocalPart& part) { return hwloc_bitmap_weight(part.cpus); });
    return containers;
}

/// The topmost bridge between PCI buses above a device. All that lies below one is on one switch.
hwloc_obj_t root_port_of(const LocalPart& device) {
    hwloc_obj_t port = nullptr;
    for (hwloc_obj_t at = device.card; at; at = at->parent)
        if (at->type == HWLOC_OBJ_BRIDGE && at->attr->bridge.upstream_type == HWLOC_OBJ_BRIDGE_PCI)
            port = at;
    return port;
}

/// GPUs and NICs on one switch reach each other without the CPU, and get the same `pcie=N`.
void mark_pcie_switches(std::vector<LocalPart>& gpus, std::vector<LocalPart>& others) {
    std::vector<hwloc_obj_t> shared;
    for (const LocalPart& gpu : gpus)
        if (hwloc_obj_t port = root_port_of(gpu);
            port && std::ranges::count(shared, port) == 0 &&
            std::ranges::count(others, port, root_port_of) > 0)
            shared.push_back(port);
    for (std::vector<LocalPart>* devices : {&gpus, &others})
        for (LocalPart& device : *devices)
            if (const auto at = std::ranges::find(shared, root_port_of(device)); at != shared.end())
                device.resource.properties.push_back(fmt::format("pcie={}", at - shared.begin()));
}

void put_in_order(Resource& resource) {
    static constexpr std::string_view order[] = {"socket", "numa", "core", "memory",
                                                 "gpu",    "nic",  "ssd"};
    std::ranges::stable_sort(resource.contents, {}, [](const Resource& part) {
        return std::pair{std::ranges::find(order, part.type), part.id};
    });
    std::ranges::for_each(resource.contents, put_in_order);
}

} // namespace

Resource node_of(hwloc_topology_t topology) {
    hwloc_obj_t machine = hwloc_get_root_obj(topology);
    Resource node{.type = "node", .name = std::string(info(machine, "HostName"))};
    std::vector<hwloc_obj_t> processors = objects_of(topology, HWLOC_OBJ_PACKAGE);
    processors.push_back(machine);
    for (hwloc_obj_t processor : processors)
        if (const std::string model = as_word(info(processor, "CPUModel")); !model.empty())
            add_defaults(node.properties, {"cpu_model=" + model});
    if (const std::size_t channels = count_memory_channels(topology); channels > 0)
        node.properties.push_back(fmt::format("memory_channels={}", channels));

    std::vector<LocalPart> containers = find_containers(topology);
    const auto place = [&](LocalPart& part) {
        const auto lowest = std::find_if(containers.rbegin(), containers.rend(), [&](auto& outer) {
            return !hwloc_bitmap_iszero(part.cpus) &&
                   hwloc_bitmap_isincluded(part.cpus, outer.cpus);
        });
        (lowest == containers.rend() ? node : lowest->resource).add(std::move(part.resource));
    };
    std::ranges::for_each(find_cores(topology), place);
    std::ranges::for_each(find_memory(topology), place);
    std::vector<LocalPart> devices = find_devices(topology);
    NodeGpus gpus = find_gpus(topology);
    mark_pcie_switches(gpus.parts, devices);
    std::ranges::for_each(devices, place);
    std::ranges::for_each(gpus.parts, place);
    node.gpus = std::move(gpus.identities);
    node.gpu_links = std::move(gpus.links);
    while (!containers.empty()) {
        LocalPart innermost = std::move(containers.back());
        containers.pop_back();
        place(innermost);
    }
    put_in_order(node);
    return node;
}

} // namespace allot
