#include "test/matcher/cluster/inspect.hpp"

#include "matcher/graph/switch_links.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>
#include <hwloc.h>

namespace allot::test {
namespace {

Vertex vertex_at(const Cluster& cluster, std::string_view path) {
    const std::optional<Vertex> vertex = cluster.find_path(path);
    ck_assert_msg(vertex.has_value(), "nothing lies at %s", std::string(path).c_str());
    return vertex.value_or(Vertex{});
}

std::string outline(const Cluster& cluster, Vertex vertex) {
    const std::vector<Part>& parts = cluster.layout_of(vertex.location).parts;
    const Part& part = parts[vertex.part];
    std::string inside;
    for (PartId id = vertex.part + 1; id < part.end; id = parts[id].end)
        if (cluster.types()[parts[id].type].name != "hwthread")
            inside += " " + outline(cluster, {vertex.location, id});
    if (vertex.part == 0)
        for (LocationId id = vertex.location + 1; id < cluster.location(vertex.location).end;
             id = cluster.location(id).end)
            inside += " " + outline(cluster, {id});

    std::string text = cluster.name(vertex) + (cluster.is_down(vertex) ? "!" : "");
    if (const Type& type = cluster.types()[part.type]; type.is_pool())
        text += "=" + (bytes_in_unit(type.unit) ? format_bytes(part.size)
                                                : std::to_string(part.size) + " " + type.unit);
    return inside.empty() ? text : text + "(" + inside.substr(1) + ")";
}

} // namespace

std::string outline(const Cluster& cluster, std::string_view path) {
    return outline(cluster, vertex_at(cluster, path));
}

std::string properties_at(const Cluster& cluster, std::string_view path) {
    std::string text;
    for (const std::string& property : cluster.properties(vertex_at(cluster, path)))
        text += (text.empty() ? "" : " ") + property;
    return text;
}

const Part& part_at(const Cluster& cluster, std::string_view path) {
    return cluster.part(vertex_at(cluster, path));
}

Amount total_of(const Cluster& cluster, std::string_view type) {
    std::vector<Amount> in_layout;
    for (const Layout& layout : cluster.layouts()) {
        in_layout.push_back(0);
        for (const Part& part : layout.parts)
            if (cluster.types()[part.type].name == type)
                in_layout.back() += cluster.types()[part.type].is_pool() ? part.size : 1;
    }
    Amount total = 0;
    for (const Location& location : cluster.locations())
        total += in_layout[cluster.kinds()[location.kind].layout];
    return total;
}

std::string gpu_links_of(const Cluster& cluster) {
    std::string text;
    for (const GpuLink& link : cluster.layout_of(cluster.hosts()[0]).gpu_links)
        text += fmt::format(" {}-{}:{}{}", link.a < 0 ? "S" : std::to_string(link.a), link.b,
                            link.bandwidth > 0 ? "" : "x",
                            link.bandwidth > 0 ? link.bandwidth / 1000 : link.count);
    return text.erase(0, 1);
}

std::string links_of(const Cluster& cluster) {
    std::string text;
    for (const NetworkLink& link : all_network_links(cluster))
        text += fmt::format(" {}-{}{}", link.from, link.to,
                            link.bandwidth > 0 ? fmt::format(":{}", link.bandwidth / 1000) : "");
    for (const Feed& feed : cluster.links().feeds)
        text += fmt::format(" {}>{}", feed.pool, fold_hostlist(feed.hosts));
    return text.erase(0, 1);
}

std::string refusal_of(const std::string& text) {
    try {
        parse_cluster(text, "bad");
    } catch (const InputError& error) {
        return error.what();
    }
    return "it was accepted";
}

std::string synthetic_xml(const std::string& description, const std::vector<std::string>& devices) {
    hwloc_topology_t topology = nullptr;
    hwloc_topology_init(&topology);
    ck_assert_int_eq(hwloc_topology_set_synthetic(topology, description.c_str()), 0);
    ck_assert_int_eq(hwloc_topology_load(topology), 0);
    hwloc_obj_add_info(hwloc_get_root_obj(topology), "HostName", "h");
    char* buffer = nullptr;
    int size = 0;
    ck_assert_int_eq(hwloc_topology_export_xmlbuffer(topology, &buffer, &size, 0), 0);
    std::string xml = buffer;
    hwloc_free_xmlbuffer(topology, buffer);
    hwloc_topology_destroy(topology);

    std::size_t at = 0;
    for (const std::string& device : devices) {
        at = xml.find("<object type=\"NUMANode\"", at);
        xml.insert(at, device);
        at += device.size() + 1;
    }
    return xml;
}

std::string os_device(std::string_view name, int type, std::string_view infos) {
    return fmt::format(R"(<object type="OSDev" name="{}" osdev_type="{}">{}</object>)", name, type,
                       infos);
}

std::string info(std::string_view name, std::string_view value) {
    return fmt::format(R"(<info name="{}" value="{}"/>)", name, value);
}

std::string card(int bus, std::string_view pci_class, const std::string& devices,
                 std::string_view vendor) {
    return fmt::format(R"(<object type="PCIDev" pci_busid="0000:{:02x}:00.0" )"
                       R"(pci_type="{} [{}:0001] [0000:0000] 00">{}</object>)",
                       bus, pci_class, vendor, devices);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    ck_assert_msg(text.find(from) != std::string::npos, "no '%s'", std::string(from).c_str());
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
        text.replace(at, from.size(), to);
    return text;
}

} // namespace allot::test
