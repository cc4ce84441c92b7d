#pragma once

#include "matcher/state/placement.hpp"

#include <memory>
#include <span>
#include <vector>

namespace allot {

/// Who holds what is the caller's business; this knows only what is held. A copy is independent,
/// and costs in proportion to the cluster. Every other call costs in proportion to its argument.
class Occupancy {
public:
    /// Starts empty.
    explicit Occupancy(std::shared_ptr<const Cluster> cluster);

    const Cluster& cluster() const;

    /// Whether all of `holds` are free together. Down and drained vertices count as free, so that
    /// an allocation can be restored onto them.
    bool can_take(std::span<const Hold> holds) const;
    /// Requires can_take(holds).
    void take(std::span<const Hold> holds);
    /// Requires that `holds` were taken, though a run may come back in pieces.
    void give_back(std::span<const Hold> holds);
    /// Takes whatever of `wanted` is free now, and returns that, to be given back later.
    std::vector<Hold> take_free_part(std::span<const Hold> wanted);

    /// Nothing more is granted on a drained host, and a request that needs it is `busy`.
    void set_drained(SiteId host, bool drained);
    bool is_drained(SiteId host) const;

    /// Whether the vertex, or one of its own site above it, is held whole.
    bool is_held(Vertex vertex) const;
    /// Whether nothing uses the vertex or any part in it.
    bool is_unused(Vertex vertex) const;
    Amount left_in_pool(Vertex pool) const;
    /// Unused vertices of a type, or the amount left in its pools, in the site and all inside it.
    /// What is down or drained does not count.
    Amount free_in(SiteId site, TypeId type) const;
};

} // namespace allot
