#include "matcher/state/cluster_index.hpp"

#include "matcher/jobspec/jobspec.hpp"
#include "matcher/state/amounts.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>

namespace allot {
namespace {

void add_domains(LayoutTables& tables, TypeId type) {
    std::vector<PartId> domains;
    for (PartId id = 1; id < tables.size(); ++id)
        if (tables.parts[id].type == type)
            domains.push_back(id);
    if (domains.size() > 1)
        tables.domains.insert(tables.domains.end(), domains.begin(), domains.end());
}

LayoutTables dissect(const Cluster& cluster, const Layout& layout) {
    LayoutTables tables;
    tables.words = bits::words_for(layout.parts.size());
    tables.masks.resize(cluster.types().size() * tables.words);
    tables.found_in.resize(cluster.types().size());
    tables.capacity.resize(cluster.types().size());
    for (const Part& part : layout.parts) {
        const PartId id = tables.parts.size();
        tables.parts.push_back({part.type, part.parent, part.end, tables.pools, 1, part.size});
        const bool is_pool = cluster.types()[part.type].is_pool();
        if (is_pool) {
            tables.pool_types |= set_of(part.type);
            ++tables.pools;
        } else if (part.type == cluster.known().gpu) {
            tables.parts.back().size = whole_gpu;
            ++tables.pools;
        }
        if (!part.down) {
            tables.capacity[part.type] =
                capped_sum(tables.capacity[part.type], is_pool ? part.size : 1);
            tables.types |= set_of(part.type);
            bits::set(&tables.masks[part.type * tables.words], id);
        }
    }
    for (PartId id = tables.size() - 1; id > 0; --id) {
        LayoutTables::PartInfo& part = tables.parts[id];
        if (part.end < tables.parts[part.parent].end && !layout.parts[part.end].down) {
            const LayoutTables::PartInfo& next = tables.parts[part.end];
            if (next.type == part.type && next.end - part.end == part.end - id)
                part.alike += next.alike;
        }
        tables.parts[part.parent].inside |= part.inside | set_of(part.type);
        tables.found_in[part.type] |= part.inside;
    }
    tables.gpu_links = {layout, cluster.known().gpu};
    add_domains(tables, cluster.known().numa);
    add_domains(tables, cluster.known().socket);
    return tables;
}

Amount capacity(const LayoutTables& tables, TypeId type) {
    const bool is_pool = (tables.pool_types & set_of(type)) != 0;
    Amount total = 0;
    for (const LayoutTables::PartInfo& part : tables.parts)
        if (part.type == type)
            total = capped_sum(total, is_pool ? part.size : 1);
    return total;
}

} // namespace

ClusterIndex::ClusterIndex(std::shared_ptr<const Cluster> cluster)
    : node(cluster->known().node), core(cluster->known().core), gpu(cluster->known().gpu),
      gpu_remainder(cluster->types().size()), linked_gpus(gpu_remainder + 1),
      cluster_(std::move(cluster)), found_in_(cluster_->types().size()),
      least_in_host_(found_in_.size(), plenty) {
    for (const Layout& layout : cluster_->layouts()) {
        tables_.push_back(dissect(*cluster_, layout));
        has_gpu_links_ |= !layout.gpu_links.empty();
    }
    survey_kinds();
    rank_kinds();
}

void ClusterIndex::survey_kinds() {
    for (const Kind& kind : cluster_->kinds()) {
        const LayoutTables& tables = tables_[kind.layout];
        const TypeId type = tables.parts[0].type;
        TypeSet inside = tables.parts[0].inside;
        for (const KindId child : kind.children)
            inside |= kinds_[child].inside | set_of(tables_of_kind(child).parts[0].type);

        location_types_ |= set_of(type);
        if (kinds_.size() != cluster_->location(0).kind)
            (kind.host ? host_types_ : group_types_) |= tables.types;
        if (!kind.host)
            off_hosts_ |= set_of(type) | tables.parts[0].inside;
        else if (std::ranges::count(host_contents_, inside) == 0)
            host_contents_.push_back(inside);
        for (TypeId had = 0; kind.host && !kind.down && had < least_in_host_.size(); ++had)
            if (tables.capacity[had] > 0)
                least_in_host_[had] = std::min(least_in_host_[had], tables.capacity[had]);
        found_in_[type] |= inside;
        std::ranges::transform(found_in_, tables.found_in, found_in_.begin(), std::bit_or{});
        kinds_.push_back({kind.layout, inside});
    }
}

void ClusterIndex::rank_kinds() {
    const TypeId memory = cluster_->known().memory;
    // Hosts that joined come last, so that they fall idle and can leave. Like machines report
    // slightly different memory, which should not set them apart.
    const auto wealth = [&](const Kind& kind) {
        const LayoutTables& tables = tables_[kind.layout];
        return std::array{Amount{kind.joined}, capacity(tables, gpu), capacity(tables, core),
                          capacity(tables, memory) / gibibyte};
    };
    std::map<std::array<Amount, 4>, std::uint32_t> ranks;
    for (const Kind& kind : cluster_->kinds())
        ranks[wealth(kind)] = 0;
    std::uint32_t next = 0;
    for (auto& [key, rank] : ranks)
        rank = next++;

    for (KindId id = 0; id < kinds_.size(); ++id) {
        const Kind& kind = cluster_->kinds()[id];
        kinds_[id].leanness = kind.host ? ranks[wealth(kind)] : next;
        for (const KindId child : kind.children)
            kinds_[id].leanness = std::min(kinds_[id].leanness, kinds_[child].leanness);
    }
}

TypeSet ClusterIndex::inside(Vertex vertex) const {
    return vertex.part == 0 ? inside_kind(cluster_->location(vertex.location).kind)
                            : tables(vertex.location).parts[vertex.part].inside;
}

bool ClusterIndex::some_host_holds(TypeSet types) const {
    return std::ranges::any_of(host_contents_, [=](TypeSet held) { return includes(held, types); });
}

bool ClusterIndex::host_holds(Vertex vertex, TypeSet types) const {
    return (vertex.part == 0 || cluster_->is_host(vertex.location)) &&
           host_in_kind_holds(cluster_->location(vertex.location).kind, types);
}

bool ClusterIndex::host_in_kind_holds(KindId id, TypeSet types) const {
    const Kind& kind = cluster_->kinds()[id];
    return includes(inside_kind(id), types) &&
           (kind.host || std::ranges::any_of(kind.children, [&](KindId child) {
                return host_in_kind_holds(child, types);
            }));
}

bool ClusterIndex::holds_only_across_hosts(TypeSet among, TypeSet types) const {
    const auto holds = [&](const LayoutTables::PartInfo& part) {
        return includes(among, set_of(part.type)) && includes(part.inside, types);
    };
    for (KindId id = 0; id < kinds_.size(); ++id) {
        if (cluster_->kinds()[id].host || !includes(inside_kind(id), types))
            continue;
        const std::span parts = tables_of_kind(id).parts;
        if (std::ranges::any_of(parts.subspan(1), holds) ||
            (includes(among, set_of(parts[0].type)) && !host_in_kind_holds(id, types)))
            return true;
    }
    return false;
}

} // namespace allot
