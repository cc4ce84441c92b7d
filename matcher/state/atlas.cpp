#include "matcher/state/atlas.hpp"

#include "matcher/state/amounts.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace allot {
namespace {

void add_domains(Anatomy& anatomy, TypeId type) {
    std::vector<PartId> domains;
    for (PartId id = 1; id < anatomy.size(); ++id)
        if (anatomy.parts[id].type == type)
            domains.push_back(id);
    if (domains.size() > 1)
        anatomy.domains.insert(anatomy.domains.end(), domains.begin(), domains.end());
}

Anatomy dissect(const Cluster& cluster, const Layout& layout) {
    Anatomy anatomy;
    anatomy.words = bits::words_for(layout.parts.size());
    anatomy.masks.resize(cluster.types().size() * anatomy.words);
    anatomy.found_in.resize(cluster.types().size());
    for (const Part& part : layout.parts) {
        const PartId id = anatomy.parts.size();
        anatomy.parts.push_back({part.type, part.parent, part.end, anatomy.pools, 1, part.size});
        if (cluster.types()[part.type].is_pool()) {
            anatomy.pool_types |= set_of(part.type);
            ++anatomy.pools;
        }
        if (!part.down) {
            anatomy.types |= set_of(part.type);
            bits::set(&anatomy.masks[part.type * anatomy.words], id);
        }
    }
    for (PartId id = anatomy.size() - 1; id > 0; --id) {
        Anatomy::Organ& part = anatomy.parts[id];
        if (part.end < anatomy.parts[part.parent].end && !layout.parts[part.end].down) {
            const Anatomy::Organ& next = anatomy.parts[part.end];
            if (next.type == part.type && next.end - part.end == part.end - id)
                part.alike += next.alike;
        }
        anatomy.parts[part.parent].inside |= part.inside | set_of(part.type);
        anatomy.found_in[part.type] |= part.inside;
    }
    add_domains(anatomy, cluster.known().numa);
    add_domains(anatomy, cluster.known().socket);
    return anatomy;
}

Amount capacity(const Anatomy& anatomy, TypeId type) {
    const bool is_pool = (anatomy.pool_types & set_of(type)) != 0;
    Amount total = 0;
    for (const Anatomy::Organ& part : anatomy.parts)
        if (part.type == type)
            total = capped_sum(total, is_pool ? part.size : 1);
    return total;
}

} // namespace

Atlas::Atlas(std::shared_ptr<const Cluster> cluster)
    : node(cluster->known().node), core(cluster->known().core), gpu(cluster->known().gpu),
      cluster_(std::move(cluster)) {
    for (const Layout& layout : cluster_->layouts())
        anatomies_.push_back(dissect(*cluster_, layout));
    survey_kinds();
    rank_kinds();
}

void Atlas::survey_kinds() {
    for (const Kind& kind : cluster_->kinds()) {
        const Anatomy& anatomy = anatomies_[kind.layout];
        const TypeId type = anatomy.parts[0].type;
        TypeSet inside = anatomy.parts[0].inside;
        for (const KindId child : kind.children)
            inside |= kinds_[child].inside | set_of(anatomy_of_kind(child).parts[0].type);

        site_types_ |= set_of(type);
        if (kinds_.size() != cluster_->site(0).kind)
            (kind.host ? host_types_ : group_types_) |= anatomy.types;
        if (type == node && std::ranges::count(node_contents_, inside) == 0)
            node_contents_.push_back(inside);
        kinds_.push_back({kind.layout, inside});
    }
}

void Atlas::rank_kinds() {
    const TypeId memory = cluster_->known().memory;
    std::vector<std::array<Amount, 3>> wealth;
    std::map<std::array<Amount, 3>, std::uint32_t> ranks;
    for (const Anatomy& anatomy : anatomies_) {
        // Like machines report slightly different memory, which should not set them apart.
        wealth.push_back({capacity(anatomy, gpu), capacity(anatomy, core),
                          capacity(anatomy, memory) / gibibyte});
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

TypeSet Atlas::inside(Vertex vertex) const {
    return vertex.part == 0 ? inside_kind(cluster_->site(vertex.site).kind)
                            : anatomy(vertex.site).parts[vertex.part].inside;
}

bool Atlas::some_node_holds(TypeSet types) const {
    return std::ranges::any_of(node_contents_, [=](TypeSet held) { return includes(held, types); });
}

} // namespace allot
