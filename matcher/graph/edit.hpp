#pragma once

#include "matcher/graph/resource.hpp"

// These edit a cluster without changing what its ids mean. Every LocationId, TypeId and
// LayoutId stays valid, and so do the PartIds of hosts that stay, so nothing that is held has to be
// touched. Only kinds are numbered anew.

namespace allot {

/// Adds copies of some `hosts` of `source` directly under the root, with the next free ranks. A
/// host that had left gets its old id and rank back, even if its hardware has changed. The
/// links of `source`'s network come too. Throws InputError if one is there already, or if a
/// type means different things in the two.
Cluster with_hosts(const Cluster& cluster, const Cluster& source,
                   std::span<const LocationId> hosts);

/// Gives all hosts of one kind the hardware and properties of the host `model` of `source`.
Cluster with_hosts_like(const Cluster& cluster, KindId kind, const Cluster& source,
                        LocationId model);

/// Marks `hosts` as absent.
Cluster without_hosts(const Cluster& cluster, std::span<const LocationId> hosts);

/// Replaces all the properties of some locations.
Cluster with_properties(const Cluster& cluster, const std::map<LocationId, Properties>& properties);

/// Puts a pool directly in the root. Throws InputError if the cluster has its type already.
Cluster with_pool(const Cluster& cluster, const Resource& pool);

} // namespace allot
