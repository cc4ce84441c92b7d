#pragma once

#include "test/proof/tree.hpp"

#include <compare>

// What a tree's links say, worked out in the plainest way.

namespace allot::proof {

inline constexpr int no_route = 1000;

/// The fewest switches between each two hosts, by vertex.
std::vector<std::vector<int>> hops_between_hosts(const Tree& tree);

/// Whether they all reach each other, through only one another and switches.
bool are_linked(const Tree& tree, const Set& gpus);

struct Rank {
    bool is_linked = false;
    int narrowest = 0;
    int total = 0;

    auto operator<=>(const Rank&) const = default;
};
/// Of two or more GPUs.
Rank rank_of(const Tree& tree, const Set& gpus);
/// The sum of the bandwidths from one GPU to some others.
int bandwidth_to(const Tree& tree, int gpu, const Set& others);

Set pools_that_feed(const Tree& tree);
/// The nodes that a pool does not feed, with all in them but their pools.
Set unfed_by(const Tree& tree, int pool);

/// Differs for two vertices that links or feeds tell apart.
std::string wiring_of(const Tree& tree, int vertex);

} // namespace allot::proof
