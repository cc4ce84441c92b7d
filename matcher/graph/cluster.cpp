#include "matcher/graph/cluster.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {

bool has_property(const Properties& properties, std::string_view wanted) {
    return std::binary_search(properties.begin(), properties.end(), wanted) ||
           (wanted.find('=') == std::string_view::npos && property_value(properties, wanted));
}

std::optional<std::string_view> property_value(const Properties& properties,
                                               std::string_view name) {
    for (const std::string_view property : properties)
        if (property.starts_with(name) && property.substr(name.size()).starts_with('='))
            return property.substr(name.size() + 1);
    return std::nullopt;
}

std::string Type::measure(Amount amount) const {
    if (!is_pool())
        return std::to_string(amount);
    return bytes_in_unit(unit) ? format_bytes(amount) : fmt::format("{} {}", amount, unit);
}

Cluster::Cluster(std::vector<Type> types, std::vector<Layout> layouts, std::vector<Kind> kinds,
                 std::vector<Location> locations, Links links)
    : types_(std::move(types)), layouts_(std::move(layouts)), kinds_(std::move(kinds)),
      locations_(std::move(locations)), links_(std::move(links)) {
    const auto named = [this](std::string_view type) { return find_type(type).value_or(no_type); };
    known_ = {named("node"), named("socket"), named("numa"), named("core"), named("hwthread"),
              named("gpu"),  named("memory"), named("ssd"),  named("nic")};

    locations_by_name_.reserve(locations_.size());
    for (LocationId id = 0; id < locations_.size(); ++id) {
        if (!is_host(id) || kind_of(id).absent)
            continue;
        hosts_.push_back(id);
        if (const auto [known, is_new] = locations_by_name_.emplace(locations_[id].name, id);
            !is_new)
            throw InputError(fmt::format("two hosts are named '{}': {} and {}", locations_[id].name,
                                         path({known->second}), path({id})));
        if (std::string name = canonical_host_name(locations_[id].name);
            name != locations_[id].name || name.find('.') != std::string::npos)
            hosts_by_canonical_name_.emplace(std::move(name), id);
    }
    for (LocationId id = 0; id < locations_.size(); ++id)
        if (!is_host(id))
            locations_by_name_.emplace(locations_[id].name, id);

    const auto rank = [this](LocationId id) { return locations_[id].rank; };
    std::ranges::stable_sort(hosts_, {}, rank);
    if (const auto twin = std::ranges::adjacent_find(hosts_, {}, rank); twin != hosts_.end())
        throw InputError(fmt::format("hosts '{}' and '{}' both have rank {}",
                                     locations_[twin[0]].name, locations_[twin[1]].name,
                                     rank(*twin)));
}

const std::string& Cluster::name(Vertex vertex) const {
    return vertex.part == 0 ? location(vertex.location).name : part(vertex).name;
}

const Properties& Cluster::properties(Vertex vertex) const {
    return vertex.part == 0 ? kind_of(vertex.location).properties : part(vertex).properties;
}

bool Cluster::is_down(Vertex vertex) const {
    return kind_of(vertex.location).down || part(vertex).down;
}

const GpuIdentity* Cluster::gpu_identity(LocationId host, std::int64_t gpu) const {
    const std::vector<GpuIdentity>& gpus = locations_[host].gpus;
    const auto found = std::ranges::lower_bound(gpus, gpu, {}, &GpuIdentity::gpu);
    return found != gpus.end() && found->gpu == gpu ? &*found : nullptr;
}

bool Cluster::lies_in(LocationId location, std::span<const LocationId> regions) const {
    const auto after = std::ranges::upper_bound(regions, location);
    return after != regions.begin() && location < locations_[*std::prev(after)].end;
}

std::string Cluster::hostlist_of(std::span<const LocationId> locations) const {
    std::vector<std::string_view> names;
    names.reserve(locations.size());
    for (const LocationId id : locations)
        names.emplace_back(location(id).name);
    return fold_hostlist(names);
}

std::string Cluster::path(Vertex vertex) const {
    std::string result;
    if (vertex.part != 0)
        result = path({vertex.location, part(vertex).parent});
    else if (vertex.location != 0)
        result = path({location(vertex.location).parent});
    result += '/';
    result += name(vertex);
    return result;
}

std::optional<Vertex> Cluster::find_path(std::string_view path) const {
    std::optional<Vertex> found;
    while (path.starts_with('/')) {
        const std::string_view step = path.substr(1, path.find('/', 1) - 1);
        path.remove_prefix(step.size() + 1);
        if (found)
            found = find_child(*found, step);
        else if (step == locations_[0].name)
            found = Vertex{};
        if (!found)
            break;
    }
    return found;
}

std::optional<Vertex> Cluster::find_child(Vertex parent, std::string_view name) const {
    const std::optional<LocationId> named = parent.part == 0 ? find_location(name) : std::nullopt;
    if (named && locations_[*named].parent == parent.location)
        return Vertex{*named};

    const std::vector<Part>& parts = layout_of(parent.location).parts;
    for (PartId id = parent.part + 1; id < parts[parent.part].end; id = parts[id].end)
        if (parts[id].name == name)
            return Vertex{parent.location, id};

    // Locations other than hosts may share a name, and only one of them is in the index.
    if (named)
        for (LocationId id = parent.location + 1; id < locations_[parent.location].end;
             id = locations_[id].end)
            if (locations_[id].name == name && !kind_of(id).absent)
                return Vertex{id};
    return std::nullopt;
}

std::optional<TypeId> Cluster::find_type(std::string_view name) const {
    const auto found = std::ranges::find(types_, name, &Type::name);
    if (found == types_.end())
        return std::nullopt;
    return static_cast<TypeId>(found - types_.begin());
}

std::optional<LocationId> Cluster::find_location(std::string_view name) const {
    const auto found = locations_by_name_.find(name);
    if (found == locations_by_name_.end())
        return std::nullopt;
    return found->second;
}

std::optional<LocationId> Cluster::find_host(std::string_view name) const {
    const std::optional<LocationId> location = find_location(name);
    return location && is_host(*location) ? location : std::nullopt;
}

std::optional<LocationId> Cluster::resolve_host(std::string_view name) const {
    if (const std::optional<LocationId> exact = find_host(name))
        return exact;
    std::optional<LocationId> found;
    const auto consider = [&](LocationId host) {
        if (!same_host(name, locations_[host].name))
            return;
        if (found && *found != host)
            throw InputError(fmt::format("the host name {} is ambiguous: it may be {} or {}",
                                         quote(name), locations_[*found].name,
                                         locations_[host].name));
        found = host;
    };
    const auto& index = hosts_by_canonical_name_;
    const std::string wanted = canonical_host_name(name);
    for (std::string_view form = wanted;; form = form.substr(0, form.rfind('.'))) {
        if (const std::optional<LocationId> host = find_host(form))
            consider(*host);
        for (auto [at, end] = index.equal_range(form); at != end; ++at)
            consider(at->second);
        if (found && form.size() == wanted.size())
            return found;
        if (form.find('.') == std::string_view::npos)
            break;
    }
    const std::string stem = wanted + '.';
    if (!is_address(wanted))
        for (auto at = index.lower_bound(stem); at != index.end() && at->first.starts_with(stem);
             ++at)
            consider(at->second);
    return found;
}

std::optional<LocationId> Cluster::resolve_location(std::string_view name) const {
    const std::optional<LocationId> exact = find_location(name);
    return exact ? exact : resolve_host(name);
}

} // namespace allot
