#include "matcher/search/limits/zones.hpp"

#include <algorithm>

namespace allot::matching {

Zones::Zones(const ClusterIndex& cluster_index, TypeId type)
    : cluster_index_(cluster_index), type_(type), parts_(cluster_index.cluster().kinds().size()),
      strays_(parts_.size()), most_in_part_(cluster_index.cluster().types().size()) {
    const Cluster& cluster = cluster_index.cluster();
    for (KindId kind = 0; kind < cluster.kinds().size(); ++kind)
        if (includes(cluster_index.tables_of_kind(kind).parts[0].inside, set_of(type)))
            survey_parts(kind);

    for (const Location& location : cluster.locations()) {
        const LocationId id = around_.size();
        const LocationId inherited = id == 0 ? no_location : around_[location.parent];
        around_.push_back(is_zone(location.kind) ? id : inherited);
        locations_ += around_.back() == id;
        is_stray_.push_back(cluster.is_host(id) && around_.back() == no_location &&
                            parts_[location.kind].empty());
        has_stray_hosts_ |= is_stray_.back();
    }
}

bool Zones::is_zone(KindId kind) const {
    return cluster_index_.tables_of_kind(kind).parts[0].type == type_ &&
           !includes(cluster_index_.inside_kind(kind), set_of(type_));
}

void Zones::survey_parts(KindId kind) {
    const LayoutTables& tables = cluster_index_.tables_of_kind(kind);
    const bool is_host = cluster_index_.cluster().kinds()[kind].host;
    has_parts_ = true;
    parts_[kind].resize(tables.words);
    strays_[kind].resize(tables.words);
    for (PartId id = 1; id < tables.size(); ++id) {
        const LayoutTables::PartInfo& part = tables.parts[id];
        if (includes(part.inside, set_of(type_)))
            continue;
        if (part.type == type_) {
            bits::set(parts_[kind].data(), id);
            measure(tables, id);
            id = part.end - 1;
        } else if (is_host && includes(cluster_index_.found_in(type_), set_of(part.type))) {
            bits::set(strays_[kind].data(), id);
        }
    }
}

void Zones::measure(const LayoutTables& tables, PartId zone) {
    std::vector<Amount> inside(most_in_part_.size());
    for (PartId id = zone + 1; id < tables.parts[zone].end; ++id) {
        const LayoutTables::PartInfo& part = tables.parts[id];
        inside[part.type] += includes(tables.pool_types, set_of(part.type)) ? part.size : 1;
        most_in_part_[part.type] = std::max(most_in_part_[part.type], inside[part.type]);
    }
}

} // namespace allot::matching
