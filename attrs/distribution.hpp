#pragma once

#include "attrs/level.hpp"

#include <vector>

// The arithmetic of nodes, slots and CPUs: what follows from the numbers given, and whether they
// agree. Whatever does not agree is an InputError.

namespace allot::attrs {

/// The slots and CPUs of one node.
struct NodeCounts {
    std::int64_t slots = 1;
    std::int64_t cpus = 0; ///< to divide among the slots; 0 if no attribute counts them
    IdSet ids;             ///< these very CPUs, if not empty

    auto operator<=>(const NodeCounts&) const = default;
};

/// Consecutive nodes with the same counts.
struct NodeRun {
    std::int64_t nodes = 0;
    NodeCounts counts;
};

/// How many nodes the level asks for, by any means: the least of a range, or 0 if it leaves that
/// open.
std::int64_t count_nodes(const Level& level);

/// Each node's counts, in order. With `nodes` 0 it is one run of one node, which stands for however
/// many it takes. The cost does not depend on `nodes`, unless there is a list that long.
std::vector<NodeRun> distribute(const Level& level, std::int64_t nodes);

/// Throws InputError if the product is past the limit on counts.
std::int64_t times(std::int64_t first, std::int64_t second, Mention attribute);

} // namespace allot::attrs
