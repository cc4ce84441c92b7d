#include "matcher/read/topology.hpp"

#include "matcher/read/cgroup.hpp"
#include "matcher/read/devices.hpp"
#include "matcher/read/node_parts.hpp"
#include "matcher/read/nvml.hpp"
#include "matcher/read/visibility.hpp"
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
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_MISC, HWLOC_TYPE_FILTER_KEEP_ALL);
    return {topology, hwloc_topology_destroy};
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

/// "3.0" in <topology version="3.0">.
std::string_view xml_version(std::string_view xml) {
    constexpr std::string_view opening = "<topology version=\"";
    const std::size_t at = xml.find(opening);
    if (at == std::string_view::npos)
        return "1";
    xml.remove_prefix(at + opening.size());
    return take_until(xml, '"');
}

std::string why_unreadable(std::string_view xml) {
    const std::string_view version = xml_version(xml);
    if (to_number(version).value_or(0) < 3)
        return "set HWLOC_XML_VERBOSE=1 to have it say where";
    return fmt::format("it is of version {}; save it with `lstopo --export-xml-flags v2`",
                       printable(version));
}

/// With what hwloc does not find out by itself. HWLOC_XMLFILE or HWLOC_SYNTHETIC may stand in for
/// the real machine.
Topology load_this_machine() {
    Topology topology = new_topology();
    if (hwloc_topology_load(topology.get()) != 0)
        throw InputError("hwloc failed: " + std::generic_category().message(errno));
    note_visibility_variables(topology.get());
    if (hwloc_topology_is_thissystem(topology.get())) {
        note_link_speeds(topology.get());
        note_nvml_devices(topology.get());
    }
    return topology;
}

/// The CPUs of all threads together, since a launcher may have pinned the one that calls.
std::optional<IdSet> affinity_of_process(hwloc_topology_t topology) {
    const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> bound(hwloc_bitmap_alloc(),
                                                                          hwloc_bitmap_free);
    if (!bound || hwloc_get_cpubind(topology, bound.get(), HWLOC_CPUBIND_PROCESS) != 0)
        return std::nullopt;
    IdSet cpus;
    for (hwloc_obj_t thread : objects_of(topology, HWLOC_OBJ_PU))
        if (hwloc_bitmap_isset(bound.get(), thread->os_index))
            cpus.add(thread->os_index);
    return cpus;
}

/// More tasks than a container has time for would all be throttled.
IdSet first_cores(hwloc_topology_t topology, const IdSet& cpus, std::int64_t count) {
    IdSet kept;
    hwloc_obj_t last_core = nullptr;
    for (hwloc_obj_t thread : objects_of(topology, HWLOC_OBJ_PU)) {
        if (!cpus.contains(thread->os_index))
            continue;
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
        if ((core == nullptr || std::exchange(last_core, core) != core) && count-- == 0)
            break;
        kept.add(thread->os_index);
    }
    return kept;
}

NodeShare share_of_process(hwloc_topology_t topology) {
    if (!hwloc_topology_is_thissystem(topology))
        return {};
    NodeShare share{affinity_of_process(topology), cgroup_memory_limit()};
    if (const std::optional<std::int64_t> quota = cgroup_cpu_limit(); quota && share.cpus)
        share.cpus = first_cores(topology, *share.cpus, *quota);
    return share;
}

} // namespace

Resource this_node() {
    const Topology topology = load_this_machine();
    Resource node = node_of(topology.get());
    keep_only(share_of_process(topology.get()), node);
    return node;
}

HostTopology this_host() {
    const Topology topology = load_this_machine();
    char* buffer = nullptr;
    int size = 0;
    if (hwloc_topology_export_xmlbuffer(topology.get(), &buffer, &size, 0) != 0)
        throw InputError("hwloc cannot write this machine's topology");
    const auto release = [&](char* text) { hwloc_free_xmlbuffer(topology.get(), text); };
    const std::unique_ptr<char, decltype(release)> xml(buffer, release);
    return {std::string(info(hwloc_get_root_obj(topology.get()), "HostName")), xml.get(),
            share_of_process(topology.get())};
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
    if (text.find("<graphml") != std::string::npos)
        throw InputError("this is GraphML, as in Fluxion's GRUG; have Fluxion write it as JGF");
    if (text.find("<topologydiff") != std::string::npos)
        throw InputError("this is the output of hwloc-diff; apply it with hwloc-patch first");
    if (text.find("<topology") == std::string::npos)
        throw InputError("this XML has no <topology>, so it is not hwloc's");
    if (text.find("</topology>") == std::string::npos)
        throw InputError("the XML is cut short: it lacks </topology>");

    const Topology topology = new_topology();
    const auto size = static_cast<int>(text.size() + 1);
    if (hwloc_topology_set_xmlbuffer(topology.get(), text.c_str(), size) != 0 ||
        hwloc_topology_load(topology.get()) != 0)
        throw InputError("hwloc " HWLOC_VERSION " cannot read this XML; " + why_unreadable(text));
    return node_of(topology.get());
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
    return node_of(topology.get());
}

} // namespace allot
