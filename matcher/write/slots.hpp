#pragma once

#include "matcher/write/host_resources.hpp"

#include <span>
#include <string>
#include <vector>

namespace allot {

/// What one copy of a slot has on one host.
struct Slot {
    std::string label;
    /// Tells the copies apart. It is 0 for what was asked for outside every slot.
    std::uint64_t key = 0;
    /// A host, unless the copy has none: then the location whose storage it holds.
    LocationId location = 0;
    /// Storage outside the hosts is divided among the entries of its copy that have its label. If
    /// it has no label, it counts in the first.
    HostResources resources;
};

/// In the order of the request. A copy that spans hosts has an entry for each. What was asked for
/// outside every slot comes last, with no label and an entry for each host. A whole vertex with
/// slots inside it gives only what those ask for, so no two entries overlap. A copy's key is one
/// more than the id of its match.
std::vector<Slot> slots_of(const Cluster& cluster, const Placement& placement);

/// [{"label", "node", "cpus", "cpuset", "gpus", "memory_mib"}]. Where there are any, an entry
/// also has "storage_mib", "numa", "nics", "gpu_shares", "gpu_uuids", "gpu_vendor" and
/// "gpu_devices". Sets of numbers are text, such as "0-3,8".
std::string slots_json(const Cluster& cluster, std::span<const Slot> slots);

} // namespace allot
