#pragma once

#include "matcher/graph/gpu_links.hpp"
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
        std::uint32_t pool = 0; ///< its place among the layout's pools and GPUs
        /// How many neighbours from this one on are up, of its type, and have as many parts.
        std::uint32_t alike = 1;
        Amount size = 0;    ///< of a pool; for a GPU, `whole_gpu`
        TypeSet inside = 0; ///< types of the parts below it, up or down
    };

    std::vector<PartInfo> parts;
    bits::Index words = 0;   ///< in one bitmap
    std::uint32_t pools = 0; ///< a GPU counts as one, since shares are drawn from it
    TypeSet types = 0;       ///< of the parts that are up
    TypeSet pool_types = 0;
    std::vector<bits::Word> masks;
    /// Where a slot would like to stay: the NUMA domains, then the sockets, if there are several.
    std::vector<PartId> domains;
    /// For each type, the types that lie inside some part of it.
    std::vector<TypeSet> found_in;
    /// For each type, how many parts of it are up, or how much those hold if they are pools.
    std::vector<Amount> capacity;
    GpuLinks gpu_links;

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
    /// The types that lie below some vertex of a type.
    TypeSet found_in(TypeId type) const { return type == no_type ? 0 : found_in_[type]; }
    bool some_host_holds(TypeSet types) const;
    /// Whether a host at, around or below the vertex holds all the types.
    bool host_holds(Vertex vertex, TypeSet types) const;
    /// Whether some vertex of one of the types `among` holds all of `types`, and no host in it
    /// does.
    bool holds_only_across_hosts(TypeSet among, TypeSet types) const;
    /// The least of a type that any host has, of those that have some and are up.
    Amount least_in_host(TypeId type) const { return least_in_host_[type]; }
    /// Whether every vertex of these types is a host or a part of one.
    bool only_on_hosts(TypeSet types) const { return (types & off_hosts_) == 0; }
    /// Types of the vertices that belong to hosts, and to groups other than the root.
    TypeSet host_types() const { return host_types_; }
    TypeSet group_types() const { return group_types_; }
    /// Types of the locations themselves.
    TypeSet location_types() const { return location_types_; }

    bool has_gpu_links() const { return has_gpu_links_; }

    /// 0 for the hosts with the fewest GPUs, then cores, then memory; a group's is its leanest's.
    std::uint32_t leanness(KindId kind) const { return kinds_[kind].leanness; }

    const TypeId node, core, gpu;
    /// No type, but the counter after the last type's: the largest share that is left of any one
    /// GPU in use on a host. For a group it is the sum of its hosts'.
    const TypeId gpu_remainder;
    /// The last counter, summed likewise: the most unused GPUs of a host that are linked.
    const TypeId linked_gpus;

private:
    struct KindFacts {
        LayoutId layout = 0;
        TypeSet inside = 0;
        std::uint32_t leanness = 0;
    };

    void survey_kinds();
    void rank_kinds();
    bool host_in_kind_holds(KindId id, TypeSet types) const;

    std::shared_ptr<const Cluster> cluster_;
    std::vector<LayoutTables> tables_;
    std::vector<KindFacts> kinds_;
    std::vector<TypeSet> host_contents_;
    std::vector<TypeSet> found_in_;
    std::vector<Amount> least_in_host_;
    TypeSet off_hosts_ = 0;
    TypeSet host_types_ = 0;
    TypeSet group_types_ = 0;
    TypeSet location_types_ = 0;
    bool has_gpu_links_ = false;
};

} // namespace allot
