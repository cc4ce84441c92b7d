#include "matcher/graph/feeds.hpp"
#include "matcher/graph/tree.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace allot {
namespace {

using Handle = ContainmentTree::Handle;

/// Numbers distinct values in the order of their first arrival.
template <typename Value>
class Numbering {
public:
    std::uint32_t id_of(Value value) {
        const auto next = static_cast<std::uint32_t>(ids_.size());
        return ids_.try_emplace(std::move(value), next).first->second;
    }

    std::vector<Value> take_all() {
        std::vector<Value> values(ids_.size());
        while (!ids_.empty()) {
            auto entry = ids_.extract(ids_.begin());
            values[entry.mapped()] = std::move(entry.key());
        }
        return values;
    }

private:
    std::map<Value, std::uint32_t> ids_;
};

void assign_free_ranks(std::vector<Location>& locations, const std::vector<Kind>& kinds) {
    std::set<std::int64_t> taken;
    for (const Location& location : locations)
        taken.insert(location.rank);
    std::int64_t next = 0;
    for (Location& location : locations) {
        if (!kinds[location.kind].host || location.rank >= 0)
            continue;
        while (taken.contains(next))
            ++next;
        location.rank = next++;
    }
}

/// Keeps the totals small enough that no later sum of vertices or pools can overflow.
void check_totals(const Cluster& cluster) {
    std::vector<std::int64_t> uses(cluster.layouts().size());
    for (const Location& location : cluster.locations())
        ++uses[cluster.kinds()[location.kind].layout];

    std::int64_t vertices = 0;
    std::vector<Amount> totals(cluster.types().size());
    for (LayoutId layout = 0; layout < uses.size(); ++layout)
        for (const Part& part : cluster.layouts()[layout].parts) {
            vertices += uses[layout];
            Amount& total = totals[part.type];
            if (part.size > (std::numeric_limits<Amount>::max() - total) / uses[layout])
                throw InputError(fmt::format("the {} pools add up to 2^63 or more",
                                             cluster.types()[part.type].name));
            total += part.size * uses[layout];
        }
    if (vertices > max_cluster_vertices)
        throw InputError(fmt::format("there are more than {} vertices", max_cluster_vertices));
}

class TreeFolder {
public:
    explicit TreeFolder(const ContainmentTree& tree) : tree_(tree), graph_(tree.graph) {}

    Cluster fold(Handle root) {
        add_location(root, no_location, false);
        std::vector<Kind> kinds = kinds_.take_all();
        assign_free_ranks(locations_, kinds);
        locations_.shrink_to_fit();
        return {tree_.types, layouts_.take_all(), std::move(kinds), std::move(locations_),
                tree_.links};
    }

private:
    struct KnownLayout {
        LayoutId id = 0;
        Properties of_host;
    };

    std::vector<Handle> children_of(Handle vertex) const {
        const auto [first, last] = adjacent_vertices(vertex, graph_);
        std::vector<Handle> children(first, last);
        std::ranges::sort(children);
        return children;
    }

    void check_names_differ(Handle parent, const std::vector<Handle>& children) const {
        std::vector<std::string_view> names;
        names.reserve(children.size());
        for (const Handle child : children)
            names.emplace_back(graph_[child].name);
        std::ranges::sort(names);
        if (const auto twin = std::ranges::adjacent_find(names); twin != names.end())
            throw InputError(
                fmt::format("two vertices have the path {}/{}", tree_.path(parent), *twin));
    }

    KindId add_location(Handle vertex, LocationId parent, bool inside_down) {
        const ContainmentTree::Record& record = graph_[vertex];
        const auto id = static_cast<LocationId>(locations_.size());
        locations_.push_back(
            {.parent = parent, .name = record.name, .id = record.id, .rank = record.rank});
        if (const auto known = tree_.gpus_of_host.find(vertex); known != tree_.gpus_of_host.end())
            locations_.back().gpus = known->second;

        const KnownLayout& layout = layout_of(record);
        Kind kind{layout.id, record.traits->properties, record.host, record.down || inside_down};
        if (kind.host)
            add_defaults(kind.properties, layout.of_host);

        const std::vector<Handle> children = children_of(vertex);
        check_names_differ(vertex, children);
        std::set<KindId> inside;
        for (const Handle child : children)
            if (graph_[child].location)
                inside.insert(add_location(child, id, kind.down));
        kind.children.assign(inside.begin(), inside.end());

        locations_[id].end = static_cast<LocationId>(locations_.size());
        return locations_[id].kind = kinds_.id_of(std::move(kind));
    }

    /// The `reach` of a location's storage. A storage node serves the group that contains it.
    std::string_view reach_of(const ContainmentTree::Record& location) const {
        if (tree_.types[location.traits->type].name == "node")
            return "reach=node";
        if (location.parent == ContainmentTree::none)
            return "reach=cluster";
        return location.host ? reach_of(graph_[location.parent]) : "reach=rack";
    }

    const KnownLayout& layout_of(const ContainmentTree::Record& location) {
        const TypeId type = location.traits->type;
        const std::string_view reach = reach_of(location);
        const auto [known, is_new] =
            layouts_by_owner_.try_emplace({location.parts_from, type, reach});
        if (is_new) {
            Layout layout{{Part{.type = type}}};
            add_parts(layout.parts, location.parts_from, 0);
            for (Part& part : std::span(layout.parts).subspan(1))
                if (tree_.types[part.type].name == "ssd")
                    add_defaults(part.properties, {std::string(reach)});
            add_gpu_links(layout, location.parts_from);
            known->second.of_host = hardware_properties(layout, tree_.types);
            known->second.id = layouts_.id_of(std::move(layout));
        }
        return known->second;
    }

    void add_gpu_links(Layout& layout, Handle host) const {
        const auto links = tree_.gpu_links_of_host.find(host);
        if (links == tree_.gpu_links_of_host.end())
            return;
        std::multiset<std::int64_t> gpus;
        for (const Part& part : layout.parts)
            if (tree_.types[part.type].name == "gpu")
                gpus.insert(part.id);
        if (gpus.size() > max_linked_gpus)
            return;
        const auto is_there = [&](std::int64_t end) { return end < 0 || gpus.contains(end); };
        for (const GpuLink& link : links->second)
            if (link.a != link.b && is_there(link.a) && is_there(link.b))
                layout.gpu_links.push_back({std::min(link.a, link.b), std::max(link.a, link.b),
                                            link.bandwidth, link.count});
        std::ranges::sort(layout.gpu_links);
    }

    /// Appends what lies in `vertex`, which is parts[id].
    void add_parts(std::vector<Part>& parts, Handle vertex, PartId id) const {
        const std::vector<Handle> children = children_of(vertex);
        if (id != 0)
            check_names_differ(vertex, children);
        for (const Handle child : children) {
            const ContainmentTree::Record& record = graph_[child];
            if (record.location)
                continue;
            if (parts.size() > max_location_parts)
                throw InputError(
                    fmt::format("{} is past the limit of {} parts in one host or group",
                                tree_.path(child), max_location_parts));
            parts.push_back({.type = record.traits->type,
                             .parent = id,
                             .name = record.name,
                             .id = record.id,
                             .properties = record.traits->properties,
                             .size = record.traits->size,
                             .down = record.down || parts[id].down,
                             .cpuset = record.traits->cpuset});
            add_parts(parts, child, static_cast<PartId>(parts.size() - 1));
        }
        parts[id].end = static_cast<PartId>(parts.size());
    }

    const ContainmentTree& tree_;
    const ContainmentTree::Graph& graph_;
    Numbering<Layout> layouts_;
    Numbering<Kind> kinds_;
    std::map<std::tuple<Handle, TypeId, std::string_view>, KnownLayout> layouts_by_owner_;
    std::vector<Location> locations_;
};

} // namespace

Cluster fold(const ContainmentTree& tree, Handle root) {
    Cluster cluster = TreeFolder(tree).fold(root);
    check_totals(cluster);
    check_feeds(cluster);
    return cluster;
}

} // namespace allot
