#pragma once

#include "matcher/graph/builder.hpp"
#include "matcher/read/hardware.hpp"

// What a cluster file says of links: `gpu_links`, `links` and `feeds`.

namespace allot {

/// Applies an entry's `gpu_links`, which replace those that hwloc found.
void read_gpu_links(const Value& entry, Resource& node);

/// Gives `builder` the file's `links` and `feeds`, whose names are looked up in `cluster`, which it
/// has built. False if the file has none.
bool read_links(const Value& root, std::span<const FeedingPools> feeding, const Cluster& cluster,
                ClusterBuilder& builder);

} // namespace allot
