#pragma once

#include "matcher/state/classes.hpp"
#include "matcher/state/cluster_index.hpp"
#include "matcher/state/load.hpp"
#include "matcher/state/placement.hpp"

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

namespace allot {

/// Who holds what is the caller's business; this knows only what is held. A copy is independent,
/// and costs in proportion to the cluster. Every other call costs in proportion to its argument.
class Occupancy {
public:
    /// Starts empty.
    explicit Occupancy(std::shared_ptr<const Cluster> cluster);
    /// What `other` holds, on a cluster that nodes have joined or left. Locations and parts must
    /// have kept their ids, and a host whose layout has changed must be unused.
    Occupancy(const Occupancy& other, std::shared_ptr<const Cluster> cluster);

    const Cluster& cluster() const { return cluster_index_->cluster(); }

    /// Whether all of `holds` are free together. Down and drained vertices count as free, so that
    /// an allocation can be restored onto them.
    bool can_take(std::span<const Hold> holds) const;
    /// Requires can_take(holds).
    void take(std::span<const Hold> holds);
    /// Requires that `holds` were taken, though a run may come back in pieces.
    void give_back(std::span<const Hold> holds);
    /// Takes whatever of `wanted` is free now, and returns that, to be given back later.
    std::vector<Hold> take_free_part(std::span<const Hold> wanted);

    /// Makes a location's load that of `holds`, which may overlap. After this call nothing can be
    /// given back, and refile_stale must come before the next search.
    void set_load(LocationId location, std::span<const Hold> holds);
    /// Brings the classes up to date.
    void refile_stale();

    /// Nothing more is granted on a drained host, and a request that needs it is `busy`.
    void set_drained(LocationId host, bool drained);
    bool is_drained(LocationId host) const { return drained_[host]; }

    /// Whether the vertex, or one of its own location above it, is held whole.
    bool is_held(Vertex vertex) const { return load(vertex.location).is_held(vertex.part); }
    /// Whether nothing uses the vertex or any part in it.
    bool is_unused(Vertex vertex) const { return !load(vertex.location).is_used(vertex.part); }
    Amount left_in_pool(Vertex pool) const { return load(pool.location).left(pool.part); }
    /// Unused vertices of a type, or the amount left in its pools, in the location and all inside
    /// it. What is down or drained does not count.
    Amount free_in(LocationId location, TypeId type) const {
        return classes_.of(location).total(type);
    }

    /// Whether two locations are of one kind, and have the very same parts in use.
    bool are_twins(LocationId a, LocationId b) const;

    const ClusterIndex& cluster_index() const { return *cluster_index_; }
    const ClassIndex& classes() const { return classes_; }
    LoadView load(LocationId location) const {
        return {cluster_index_->tables(location), &words_[load_at_[location]]};
    }

private:
    /// How far a location's class is out of date.
    enum class Stale : std::uint8_t { no, totals, all };

    Load edit(LocationId location);
    void take(const Hold& hold);
    void give_back(const Hold& hold);
    void mark(LocationId location, Stale stale);

    std::shared_ptr<const ClusterIndex> cluster_index_;
    /// Locations that have never been used all point at the zeros in front.
    std::vector<bits::Word> words_;
    std::vector<std::size_t> load_at_;
    std::unordered_map<std::uint64_t, std::uint32_t> sharers_;
    std::vector<bool> drained_;
    ClassIndex classes_;
    std::vector<Stale> stale_;
    std::vector<LocationId> stale_leaves_, stale_groups_;
    std::vector<bits::Word> new_load_;
};

} // namespace allot
