#pragma once

#include <array>
#include <bitset>
#include <string>

// The referee's own model of a machine. It is so plain that whether a request fits is a matter of
// counting, and so needs nothing of the matcher or the calendar.

namespace allot::referee {

inline constexpr int node_count = 6;
inline constexpr int cores_in_node = 4;
inline constexpr int gibibytes_in_node = 8;

using Nodes = std::bitset<node_count>;
inline constexpr Nodes all_nodes{(1U << node_count) - 1};

/// What somebody has of one node.
struct Share {
    std::bitset<cores_in_node> cores;
    int gibibytes = 0;
    bool is_used = false;
};

/// What somebody, or everybody, has of the machine.
struct Use {
    std::array<Share, node_count> nodes;

    Nodes used() const;
    int cores() const;
    Use& operator+=(const Use& more);
    /// Whether the machine cannot serve both at once.
    bool collides_with(const Use& other) const;
    /// "n0[0011,2G] n3[1111,8G]"
    std::string text() const;
};

struct Shape {
    enum Kind {
        nothing,
        whole_nodes,
        shared_nodes, ///< a slot on each of `count` nodes
        slots,        ///< anywhere, each within one node
    };

    Kind kind = nothing;
    int count = 0;
    int cores = cores_in_node; ///< of each
    int gibibytes = 0;         ///< of each
    int most = 0;              ///< if not 0, the shape is elastic, from `count` whole nodes to this

    int total_cores() const { return count * cores; }
    /// Whether it fits on `allowed`, beside `taken`.
    bool fits(const Use& taken, Nodes allowed) const;
    std::string text() const;
};

/// Calls `visit` with each set of `count` nodes out of `among`, until it returns true.
template <class Visit>
bool any_choice(Nodes among, std::size_t count, Visit visit) {
    for (unsigned bits = 0; bits <= all_nodes.to_ulong(); ++bits)
        if (const Nodes chosen(bits); (chosen & ~among).none() && chosen.count() == count)
            if (visit(chosen))
                return true;
    return false;
}

} // namespace allot::referee
