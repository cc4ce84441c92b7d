#pragma once

#include "matcher/text/units.hpp"

#include <cstdint>
#include <string>
#include <vector>

// What joins vertices across the containment tree. Bandwidths are in Mb/s, and 0 if unknown.

namespace allot {

/// A set of one node's linked GPUs is one machine word.
inline constexpr std::size_t max_linked_gpus = 64;

/// NVLink, xGMI or Xe Link inside a node. Links between the same two ends add up.
struct GpuLink {
    /// Each is the id of a GPU, or a negative number that stands for one of the node's switches.
    std::int64_t a = 0, b = 0;
    Amount bandwidth = 0;
    Amount count = 1; ///< of connections; it ranks links whose bandwidth is unknown

    auto operator<=>(const GpuLink&) const = default;
};

/// From a host or a switch to a switch, and back. A switch need not be a group of the tree, and a
/// host need not have joined yet. Of several links between the same two ends, the widest counts.
struct NetworkLink {
    std::string from, to;
    bool is_from_host = false;
    Amount bandwidth = 0;

    auto operator<=>(const NetworkLink&) const = default;
};

/// A pool directly in the root, on which only some hosts draw.
struct Feed {
    std::string pool; ///< its name
    std::vector<std::string> hosts;

    auto operator<=>(const Feed&) const = default;
};

/// Ends are exact names, so that links outlast a host's leaving and joining.
struct Links {
    /// Beside those that the tree implies, from each host or switch to the switch around it.
    std::vector<NetworkLink> network;
    std::vector<Feed> feeds;
};

} // namespace allot
