#pragma once

#include "matcher/graph/cluster.hpp"

#include <string>
#include <vector>

namespace allot {

/// Some GPUs of one host, with all that it takes to name them to their runtimes. An entry of
/// `allot.slots` carries these as `gpus`, `gpu_uuids`, `gpu_vendor` and `gpu_devices`.
struct GpuSelection {
    IdSet ids;
    /// One for each id, in ascending order of id; none unless all are known.
    std::vector<std::string> uuids;
    /// Of all the host's GPUs; empty if that is unknown, or if `devices` must be used.
    std::string vendor;
    /// Only where the ids are not the runtime's numbers, as on a host with two vendors or with
    /// tiles: "amd:0", "intel:1.0".
    std::vector<std::string> devices;

    bool operator==(const GpuSelection&) const = default;
};

/// Takes constant time if `ids` is empty, and otherwise time linear in the host's parts.
GpuSelection select_gpus(const Cluster& cluster, LocationId host, const IdSet& ids);

} // namespace allot
