#pragma once

#include "matcher/graph/resource.hpp"

namespace allot {

/// A node whose sockets are all alike, as the short form of a cluster file or slurm.conf gives it.
struct HardwareCounts {
    std::int64_t sockets = 1;
    std::int64_t numa_per_socket = 0; ///< with 0, cores lie directly in their socket
    std::int64_t cores = 0;           ///< in the whole node
    std::int64_t threads_per_core = 1;
    Amount memory = 0;
};

/// Each count must be at most max_location_parts. Throws InputError if they make too many parts
/// together, or if the cores do not divide evenly.
Resource regular_node(const HardwareCounts& counts);

} // namespace allot
