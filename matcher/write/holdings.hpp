#pragma once

#include "matcher/state/placement.hpp"

#include <vector>

namespace allot {

/// A part asked for by a type that Resources has no field for, such as a NIC or a socket.
struct OtherPart {
    PartId part = 0;
    Amount amount = 0; ///< of a pool
    bool operator==(const OtherPart&) const = default;
};

/// Part of a GPU.
struct GpuShare {
    std::int64_t gpu = 0; ///< by its runtime's number
    Amount share = 0;     ///< in millionths
    bool operator==(const GpuShare&) const = default;
};

/// Hardware of one host. A vertex held whole gives everything in it that is up.
struct Resources {
    IdSet cores;            ///< held whole, by logical index
    IdSet threads;          ///< by logical index; includes those of `cores`
    IdSet cpuset;           ///< of all of the above, by OS number
    IdSet gpus;             ///< by their runtime's number; includes those of `gpu_shares`
    Amount memory = 0;      ///< bytes
    Amount storage = 0;     ///< bytes of `ssd`
    bool by_thread = false; ///< some thread is held without its core
    IdSet split_cores;      ///< the cores of such threads
    std::vector<OtherPart> others;
    std::vector<GpuShare> gpu_shares; ///< one for each card, in order
    // These two are gathered with the cpuset.
    IdSet numa;               ///< the NUMA domains of the CPUs, by logical index
    std::vector<PartId> nics; ///< in order, whether shared or held whole

    /// The numbers that a user who asked for this would call CPUs.
    const IdSet& cpus() const { return by_thread ? threads : cores; }
    bool operator==(const Resources&) const = default;
};

struct HostHoldings {
    LocationId host = 0;
    bool whole = false;
    Resources resources;
};

/// Something held outside every host, such as a rack's storage.
struct OutsideHolding {
    Vertex vertex;
    Amount amount = 0; ///< of a pool; 0 for any other vertex, which is held whole
};

struct Holdings {
    /// In the order of hosts_of.
    std::vector<HostHoldings> hosts;
    /// In the cluster's order, each vertex once.
    std::vector<OutsideHolding> outside;
    /// Copies of slots, not counting those that only group other slots.
    std::int64_t slots = 0;
};

/// Each host that is used at all, once, in the order in which the request names them.
std::vector<LocationId> hosts_of(const Cluster& cluster, const Placement& placement);

/// Gathering them is most of the work on real hardware, and only a slot needs them.
enum class Cpusets : bool { skip, gather };

Holdings holdings_of(const Cluster& cluster, const Placement& placement,
                     Cpusets cpusets = Cpusets::skip);

} // namespace allot
