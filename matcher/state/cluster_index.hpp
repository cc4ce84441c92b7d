#pragma once

#include "matcher/graph/cluster.hpp"
#include "matcher/state/bits.hpp"

#include <memory>
#include <vector>

namespace allot {

using TypeSet = std::uint64_t;

constexpr TypeSet set_of(TypeId type) {
    return type == no_type ? 0 : TypeSet{1} << type;
}
constexpr bool includes(TypeSet set, TypeSet subset) {
    return (subset & ~set) == 0;
}

/// A layout, as the flat tables that a search reads.
struct LayoutTables {
    struct PartInfo {
        TypeId type = 0;
        PartId parent = 0;
        PartId end = 0;
        std::uint32_t pool = 0; ///< its place among the layout's pools
        /// How many neighbours from this one on are up, of its type, and have as many parts.
        std::uint32_t alike = 1;
        Amount size = 0;
        TypeSet inside = 0; ///< types of the parts below it, up or down
    };

    std::vector<PartInfo> parts;
    bits::Index words = 0; ///< in one bitmap
    std::uint32_t pools = 0;
    TypeSet types = 0; ///< of the parts that are up
    TypeSet pool_types = 0;
    std::vector<bits::Word> masks;
    /// Where a slot would like to stay: the NUMA domains, then the sockets, if there are several.
    std::vector<PartId> domains;
    /// For each type, the types that lie inside some part of it.
    std::vector<TypeSet> found_in;

    PartId size() const { return parts.front().end; }
    /// The parts of a type that are up; null if there are none.
    const bits::Word* mask(TypeId type) const {
        return (types & set_of(type)) != 0 ? &masks[type * words] : nullptr;
    }
    /// A load is two bitmaps and a number for each pool.
    std::uint32_t load_size() const { return 2 * words + pools; }
};

/// What can be worked out about a cluster before anything is held. A *group* is a location that is
/// no host, such as a rack.
class ClusterIndex {
public:
    explicit ClusterIndex(std::shared_ptr<const Cluster> cluster);

    const Cluster& cluster() const { return *cluster_; }
    const LayoutTables& tables_of_kind(KindId kind) const { return tables_[kinds_[kind].layout]; }
    const LayoutTables& tables(LocationId location) const {
        return tables_of_kind(cluster_->location(location).kind);
    }
    TypeId type_of(Vertex vertex) const { return tables(vertex.location).parts[vertex.part].type; }
    bool has_locations_inside(LocationId location) const {
        return cluster_->location(location).end > location + 1;
    }

    /// The types strictly below a vertex, up or down.
    TypeSet inside(Vertex vertex) const;
    TypeSet inside_kind(KindId kind) const { return kinds_[kind].inside; }
    bool some_node_holds(TypeSet types) const;
    /// Types of the vertices that belong to hosts, and to groups other than the root.
    TypeSet host_types() const { return host_types_; }
    TypeSet group_types() const { return group_types_; }
    /// Types of the locations themselves.
    TypeSet location_types() const { return location_types_; }

    /// 0 for the hosts with the fewest GPUs, then cores, then memory; a group's is its leanest's.
    std::uint32_t leanness(KindId kind) const { return kinds_[kind].leanness; }

    const TypeId node, core, gpu;

private:
    struct KindFacts {
        LayoutId layout = 0;
        TypeSet inside = 0;
        std::uint32_t leanness = 0;
    };

    void survey_kinds();
    void rank_kinds();

    std::shared_ptr<const Cluster> cluster_;
    std::vector<LayoutTables> tables_;
    std::vector<KindFacts> kinds_;
    std::vector<TypeSet> node_contents_;
    TypeSet host_types_ = 0;
    TypeSet group_types_ = 0;
    TypeSet location_types_ = 0;
};

} // namespace allot
