#include "matcher/graph/edit.hpp"

#include "matcher/graph/switch_links.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

namespace allot {
namespace {

template <class Value>
std::uint32_t find_or_append(std::vector<Value>& values, Value value) {
    const auto id = static_cast<std::uint32_t>(std::ranges::find(values, value) - values.begin());
    if (id == values.size())
        values.push_back(std::move(value));
    return id;
}

/// A copy of a cluster's tables that can be changed.
class Editor {
public:
    explicit Editor(const Cluster& cluster)
        : types_(cluster.types()), layouts_(cluster.layouts()), kinds_(cluster.kinds()),
          locations_(cluster.locations()), links_(cluster.links()) {
        for (LocationId id = 0; id < locations_.size(); ++id) {
            next_rank_ = std::max(next_rank_, locations_[id].rank + 1);
            if (cluster.kind_of(id).absent)
                absent_.emplace(locations_[id].name, id);
        }
    }

    KindId import_kind(const Cluster& source, KindId id) {
        Kind kind = source.kinds()[id];
        kind.joined = true;
        Layout layout = source.layouts()[kind.layout];
        for (Part& part : layout.parts)
            part.type = import_type(source.types()[part.type]);
        kind.layout = find_or_append(layouts_, std::move(layout));
        return find_or_append(kinds_, std::move(kind));
    }

    void add(const Location& host, KindId kind) {
        const auto former = absent_.find(host.name);
        Location& location = former != absent_.end() ? locations_[former->second] : append(host);
        location.kind = kind;
        location.gpus = host.gpus;
    }

    void add_links(const std::vector<NetworkLink>& more) {
        std::vector<NetworkLink>& links = links_.network;
        links.insert(links.end(), more.begin(), more.end());
        std::ranges::sort(links);
        links.erase(std::unique(links.begin(), links.end()), links.end());
    }

    void set_kind(LocationId host, KindId kind) { locations_[host].kind = kind; }

    void remove(LocationId host) {
        Kind kind = kinds_[locations_[host].kind];
        kind.down = kind.absent = true;
        locations_[host].kind = find_or_append(kinds_, std::move(kind));
    }

    /// Kinds that have become alike are merged at the finish.
    void set_properties(LocationId location, const Properties& properties) {
        kinds_.push_back(kinds_[locations_[location].kind]);
        kinds_.back().properties = properties;
        locations_[location].kind = static_cast<KindId>(kinds_.size() - 1);
    }

    void add_to_root(const Resource& pool) {
        const TypeId type =
            import_type({pool.type, pool.unit, bytes_in_unit(pool.unit).value_or(1)});
        Kind& root = kinds_[locations_[0].kind];
        Layout layout = layouts_[root.layout];
        const PartId end = ++layout.parts[0].end;
        layout.parts.push_back(
            {.type = type, .end = end, .name = pool.full_name(), .id = pool.id, .size = pool.size});
        root.layout = find_or_append(layouts_, std::move(layout));
    }

    Cluster finish() && {
        renumber_kinds(0);
        std::vector<Kind> kinds(new_ids_.size());
        for (const auto& [kind, id] : new_ids_)
            kinds[id] = kind;
        return {std::move(types_), std::move(layouts_), std::move(kinds), std::move(locations_),
                std::move(links_)};
    }

private:
    TypeId import_type(const Type& type) {
        const auto known = std::ranges::find(types_, type.name, &Type::name);
        if (known == types_.end()) {
            if (types_.size() == max_types)
                throw InputError(fmt::format("there are more than {} types of vertex", max_types));
            types_.push_back(type);
            return static_cast<TypeId>(types_.size() - 1);
        }
        if (known->unit != type.unit && !(bytes_in_unit(known->unit) && bytes_in_unit(type.unit)))
            throw InputError(fmt::format("the new nodes count {} in {}, and the cluster in {}",
                                         type.name, quote(type.unit), quote(known->unit)));
        return static_cast<TypeId>(known - types_.begin());
    }

    Location& append(const Location& host) {
        const auto end = static_cast<LocationId>(locations_.size() + 1);
        locations_[0].end = end;
        return locations_.emplace_back(Location{
            .parent = 0, .end = end, .name = host.name, .id = host.id, .rank = next_rank_++});
    }

    /// A kind lists the kinds inside it, so a change to a host changes every kind above it.
    KindId renumber_kinds(LocationId id) {
        Location& location = locations_[id];
        std::set<KindId> inside;
        for (LocationId child = id + 1; child < location.end; child = locations_[child].end)
            inside.insert(renumber_kinds(child));
        Kind kind = kinds_[location.kind];
        kind.children.assign(inside.begin(), inside.end());
        const auto next = static_cast<KindId>(new_ids_.size());
        return location.kind = new_ids_.try_emplace(std::move(kind), next).first->second;
    }

    std::vector<Type> types_;
    std::vector<Layout> layouts_;
    std::vector<Kind> kinds_;
    std::vector<Location> locations_;
    Links links_;
    std::map<std::string, LocationId> absent_;
    std::int64_t next_rank_ = 0;
    std::map<Kind, KindId> new_ids_;
};

} // namespace

Cluster with_hosts(const Cluster& cluster, const Cluster& source,
                   std::span<const LocationId> hosts) {
    if (cluster.is_host(0))
        throw InputError("no node can join a cluster whose root is itself a node");
    Editor editor(cluster);
    std::map<KindId, KindId> imported;
    for (const LocationId id : hosts) {
        const Location& host = source.location(id);
        if (cluster.find_location(host.name))
            throw InputError(fmt::format("the cluster has {} already", quote(host.name)));
        const auto [kind, is_new] = imported.try_emplace(host.kind);
        if (is_new)
            kind->second = editor.import_kind(source, host.kind);
        editor.add(host, kind->second);
    }
    editor.add_links(all_network_links(source));
    return std::move(editor).finish();
}

Cluster with_hosts_like(const Cluster& cluster, KindId kind, const Cluster& source,
                        LocationId model) {
    Editor editor(cluster);
    const KindId imported = editor.import_kind(source, source.location(model).kind);
    for (const LocationId host : cluster.hosts())
        if (cluster.location(host).kind == kind)
            editor.set_kind(host, imported);
    return std::move(editor).finish();
}

Cluster without_hosts(const Cluster& cluster, std::span<const LocationId> hosts) {
    Editor editor(cluster);
    for (const LocationId host : hosts)
        editor.remove(host);
    return std::move(editor).finish();
}

Cluster with_properties(const Cluster& cluster,
                        const std::map<LocationId, Properties>& properties) {
    Editor editor(cluster);
    for (const auto& [location, own] : properties)
        editor.set_properties(location, own);
    return std::move(editor).finish();
}

Cluster with_pool(const Cluster& cluster, const Resource& pool) {
    if (cluster.find_type(pool.type))
        throw InputError(fmt::format("the cluster has the type {} already", quote(pool.type)));
    Editor editor(cluster);
    editor.add_to_root(pool);
    return std::move(editor).finish();
}

} // namespace allot
