#include "matcher/state/cluster_index.hpp"

#include "matcher/state/amounts.hpp"

#include <algorithm>
#include <array>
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
    for (const Part& part : layout.parts) {
        const PartId id = tables.parts.size();
        tables.parts.push_back({part.type, part.parent, part.end, tables.pools, 1, part.size});
        if (cluster.types()[part.type].is_pool()) {
            tables.pool_types |= set_of(part.type);
            ++tables.pools;
        }
        if (!part.down) {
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
      cluster_(std::move(cluster)) {
    for (const Layout& layout : cluster_->layouts())
        tables_.push_back(dissect(*cluster_, layout));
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
        if (type == node && std::ranges::count(node_contents_, inside) == 0)
            node_contents_.push_back(inside);
        kinds_.push_back({kind.layout, inside});
    }
}

void ClusterIndex::rank_kinds() {
    const TypeId memory = cluster_->known().memory;
    std::vector<std::array<Amount, 3>> wealth;
    std::map<std::array<Amount, 3>, std::uint32_t> ranks;
    for (const LayoutTables& tables : tables_) {
        // Like machines report slightly different memory, which should not set them apart.
        wealth.push_back(
            {capacity(tables, gpu), capacity(tables, core), capacity(tables, memory) / gibibyte});
        ranks[wealth.back()] = 0;
    }
    std::uint32_t next = 0;
    for (auto& [key, rank] : ranks)
        rank = next++;

    for (KindId id = 0; id < kinds_.size(); ++id) {
        const Kind& kind = cluster_->kinds()[id];
        kinds_[id].leanness = kind.host ? ranks[wealth[kind.layout]] : next;
        for (const KindId child : kind.children)
            kinds_[id].leanness = std::min(kinds_[id].leanness, kinds_[child].leanness);
    }
}

TypeSet ClusterIndex::inside(Vertex vertex) const {
    return vertex.part == 0 ? inside_kind(cluster_->location(vertex.location).kind)
                            : tables(vertex.location).parts[vertex.part].inside;
}

bool ClusterIndex::some_node_holds(TypeSet types) const {
    return std::ranges::any_of(node_contents_, [=](TypeSet held) { return includes(held, types); });
}

} // namespace allot
