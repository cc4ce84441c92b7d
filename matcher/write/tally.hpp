#pragma once

#include "matcher/write/holdings.hpp"

#include <span>
#include <vector>

// From holds, which are runs of parts, to the numbers that users know. All writers start here.

namespace allot {

class PartCounter {
public:
    PartCounter(const Cluster& cluster, Cpusets cpusets)
        : cluster_(cluster), known_(cluster.known()),
          nic_(cpusets == Cpusets::gather ? cluster.find_type("nic").value_or(no_type) : no_type),
          cpusets_(cpusets) {}

    /// All holds added to one `resources` must be of one location.
    void add(Resources& resources, const Hold& hold) const;

private:
    void add_whole(Resources& resources, const std::vector<Part>& parts, PartId top) const;
    void add_amount(Resources& resources, TypeId type, Amount amount) const;
    void add_place(Resources& resources, const std::vector<Part>& parts, PartId cpu) const;
    bool has_field(TypeId type) const;

    const Cluster& cluster_;
    KnownTypes known_;
    TypeId nic_;
    Cpusets cpusets_;
};

/// Holdings, with what like hosts hold worked out and kept once.
struct Tally {
    struct Host {
        std::int64_t rank = 0;
        LocationId location = 0;
        std::uint32_t share = 0; ///< an index into `shares`
        bool whole = false;
    };

    std::vector<Resources> shares; ///< two may be equal
    std::vector<Host> hosts;       ///< in order of rank
    std::vector<OutsideHolding> outside;
    std::int64_t slots = 0;
};

/// `holds` are those of the placement.
Tally tally_of(const Cluster& cluster, const Placement& placement, std::span<const Hold> holds,
               Cpusets cpusets);

} // namespace allot
