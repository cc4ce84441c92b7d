#include "matcher/read/topology.hpp"

#include "matcher/read/devices.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace allot {
namespace {

/// hwloc takes time quadratic in this to build a synthetic topology.
constexpr std::int64_t max_synthetic_threads = 4096;

using Topology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

Topology new_topology() {
    hwloc_topology_t topology = nullptr;
    if (hwloc_topology_init(&topology) != 0)
        throw std::bad_alloc();
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return {topology, hwloc_topology_destroy};
}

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
    constexpr unsigned pci_vendor_nvidia = 0x10de;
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

Resource memory_of(hwloc_topology_t topology, hwloc_obj_t numa) {
    // Whole MiB, since like nodes differ by the few pages that their firmware keeps.
    const auto bytes = std::min<hwloc_uint64_t>(numa->attr->numanode.local_memory, limits::count);
    Resource memory = byte_pool("memory", static_cast<Amount>(bytes) / mebibyte * mebibyte);
    if (numa->subtype)
        memory.properties.push_back("kind=" + lower_case(as_word(numa->subtype)));
    for (const auto& [attribute, name] : {std::pair{HWLOC_MEMATTR_ID_BANDWIDTH, "bandwidth_mib_s"},
                                          std::pair{HWLOC_MEMATTR_ID_LATENCY, "latency_ns"}}) {
        hwloc_location nearest{};
        hwloc_uint64_t value = 0;
        if (hwloc_memattr_get_best_initiator(topology, attribute, numa, 0, &nearest, &value) == 0)
            memory.properties.push_back(fmt::format("{}={}", name, value));
    }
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
            domains.push_back({{"numa", std::ssize(domains)}, numa->cpuset});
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

void put_in_order(Resource& resource) {
    static constexpr std::string_view order[] = {"socket", "numa", "core", "memory",
                                                 "gpu",    "nic",  "ssd"};
    std::ranges::stable_sort(resource.contents, {}, [](const Resource& part) {
        return std::pair{std::ranges::find(order, part.type), part.id};
    });
    std::ranges::for_each(resource.contents, put_in_order);
}

Resource node_of(hwloc_topology_t topology, Source source) {
    hwloc_obj_t machine = hwloc_get_root_obj(topology);
    Resource node{.type = "node", .name = std::string(info(machine, "HostName"))};
    std::vector<hwloc_obj_t> processors = objects_of(topology, HWLOC_OBJ_PACKAGE);
    processors.push_back(machine);
    for (hwloc_obj_t processor : processors)
        if (const std::string model = as_word(info(processor, "CPUModel")); !model.empty())
            add_defaults(node.properties, {"cpu_model=" + model});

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
    std::ranges::for_each(find_devices(topology, source), place);
    while (!containers.empty()) {
        LocalPart innermost = std::move(containers.back());
        containers.pop_back();
        place(innermost);
    }
    put_in_order(node);
    return node;
}

/// The product of the levels' sizes, or just past the limit.
std::int64_t synthetic_threads(const std::string& description) {
    std::int64_t threads = 1;
    int brackets = 0;
    for (const char* at = description.c_str(); *at;) {
        brackets += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        const bool starts_word = at == description.c_str() || !std::isalnum(at[-1] & 0xff);
        if (brackets > 0 || !is_digit(*at) || !starts_word) {
            ++at;
            continue;
        }
        char* end = nullptr;
        const auto size =
            std::min<unsigned long>(std::strtoul(at, &end, 0), max_synthetic_threads + 1);
        threads = std::min<std::int64_t>(threads * size, max_synthetic_threads + 1);
        at = end;
    }
    return threads;
}

/// hwloc 2.9 crashes on an object that has a set but not its complete one, as edited files may.
void check_sets(std::string_view xml) {
    if (xml.find("<topology version=") == std::string_view::npos)
        return; // Version 1 did not need them.
    for (std::size_t at = 0; (at = xml.find("<object", at)) != std::string_view::npos; ++at) {
        const std::string_view tag = xml.substr(at, xml.find_first_of("<>", at + 1) - at);
        for (const std::string_view set : {"complete_cpuset", "complete_nodeset"})
            if (tag.find(set.substr(set.find('_') + 1)) != tag.npos && tag.find(set) == tag.npos)
                throw InputError(fmt::format("line {}: the object lacks its {}",
                                             1 + std::ranges::count(xml.substr(0, at), '\n'), set));
    }
}

} // namespace

Resource this_node() {
    const Topology topology = new_topology();
    if (hwloc_topology_load(topology.get()) != 0)
        throw InputError("hwloc failed: " + std::generic_category().message(errno));
    return node_of(topology.get(), Source::this_machine);
}

Resource node_from_xml(std::string_view xml) {
    if (xml.size() > limits::text_bytes)
        throw InputError(fmt::format("a topology may have at most {} bytes", limits::text_bytes));
    check_sets(xml);
    // hwloc's own parser takes neither carriage returns nor blank lines before the root.
    std::string text;
    while (!xml.empty())
        if (const std::string_view line = take_until(xml, '\n'); !line.empty())
            text.append(line).push_back('\n');
    if (text.find("<topology") == std::string::npos)
        throw InputError("this XML has no <topology>, so it is not hwloc's");
    if (text.find("</topology>") == std::string::npos)
        throw InputError("the XML is cut short: it lacks </topology>");

    const Topology topology = new_topology();
    const auto size = static_cast<int>(text.size() + 1);
    if (hwloc_topology_set_xmlbuffer(topology.get(), text.c_str(), size) != 0 ||
        hwloc_topology_load(topology.get()) != 0)
        throw InputError("hwloc " HWLOC_VERSION " cannot read this XML; set HWLOC_XML_VERBOSE=1 "
                         "to have it say where");
    return node_of(topology.get(), Source::elsewhere);
}

Resource node_from_synthetic(std::string_view description) {
    const std::string text(trim(description));
    if (synthetic_threads(text) > max_synthetic_threads)
        throw InputError(
            fmt::format("a synthetic topology may have at most {} threads", max_synthetic_threads));
    const Topology topology = new_topology();
    if (hwloc_topology_set_synthetic(topology.get(), text.c_str()) != 0 ||
        hwloc_topology_load(topology.get()) != 0)
        throw InputError(fmt::format(
            "{} is no synthetic topology; one is like 'package:2 core:8 pu:2'", quote(text)));
    return node_of(topology.get(), Source::elsewhere);
}

} // namespace allot
