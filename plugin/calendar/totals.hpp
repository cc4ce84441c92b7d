#pragma once

#include "matcher/state/occupancy.hpp"

#include <algorithm>
#include <functional>
#include <span>

namespace allot::plugin {

/// Resources added up, wherever they lie. Totals rule out most times and most waiters at little
/// cost, and the matcher decides about the rest.
struct Totals {
    Amount nodes = 0; ///< whole ones
    Amount cores = 0;
    Amount gpus = 0;
    Amount memory = 0;

    template <class Operation>
    Totals with(const Totals& other, Operation operation) const {
        return {operation(nodes, other.nodes), operation(cores, other.cores),
                operation(gpus, other.gpus), operation(memory, other.memory)};
    }
    Totals operator+(const Totals& more) const { return with(more, std::plus{}); }
    Totals operator-(const Totals& less) const { return with(less, std::minus{}); }
    Totals least(const Totals& other) const { return with(other, std::ranges::min); }
    Totals most(const Totals& other) const { return with(other, std::ranges::max); }

    bool fits_in(const Totals& room) const {
        return nodes <= room.nodes && cores <= room.cores && gpus <= room.gpus &&
               memory <= room.memory;
    }
    bool operator==(const Totals&) const = default;
};

/// What the holds use up. Hosts that are down count neither here nor as free.
Totals totals_of(const ClusterIndex& index, std::span<const Hold> holds);

Totals free_totals(const Occupancy& occupancy);

/// For each type, the most that any one host has free.
Totals most_free_on_a_host(const Occupancy& occupancy);

/// No larger share is left of any one GPU of a host.
Amount largest_gpu_share(const Occupancy& occupancy);

} // namespace allot::plugin
