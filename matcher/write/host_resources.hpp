#pragma once

#include "matcher/state/placement.hpp"

#include <algorithm>
#include <span>
#include <vector>

namespace allot {

/// A part asked for by a type that HostResources has no field for, such as a NIC or a socket.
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
struct HostResources {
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
    bool operator==(const HostResources&) const = default;
};

/// Gathering them is most of the work on real hardware, and only a slot needs them.
enum class Cpusets : bool { skip, gather };

/// Turns holds, which are runs of parts, into the numbers that users know.
class PartCounter {
public:
    PartCounter(const Cluster& cluster, Cpusets cpusets)
        : cluster_(cluster), known_(cluster.known()),
          nic_(cpusets == Cpusets::gather ? cluster.find_type("nic").value_or(no_type) : no_type),
          cpusets_(cpusets) {}

    /// All holds added to one `resources` must be of one location.
    void add(HostResources& resources, const Hold& hold) const;
    HostResources count(std::span<const Hold> holds) const;

private:
    void add_whole(HostResources& resources, const std::vector<Part>& parts, PartId top) const;
    void add_amount(HostResources& resources, TypeId type, Amount amount) const;
    void add_place(HostResources& resources, const std::vector<Part>& parts, PartId cpu) const;
    bool has_field(TypeId type) const;

    const Cluster& cluster_;
    KnownTypes known_;
    TypeId nic_;
    Cpusets cpusets_;
};

/// If so, two hosts of one layout have the same resources, which need be counted only once.
inline bool have_same_parts(std::span<const Hold> some, std::span<const Hold> others) {
    return std::ranges::equal(some, others, [](const Hold& a, const Hold& b) {
        return a.begin == b.begin && a.end == b.end && a.use == b.use && a.amount == b.amount;
    });
}

} // namespace allot
