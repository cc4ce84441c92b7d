#pragma once

#include "test/matcher/search/machine.hpp"

#include <cstdint>

namespace allot::test {

/// A request that is known to fit, because it is made by filling each node at random until no
/// slot is small enough for what is left.
struct Planted {
    struct Recipe {
        int nodes = 300;
        int shapes = 4;
        /// Each node starts with a random few of its cores and GPUs held.
        bool fragmented = false;
        /// One more shape takes a whole node and storage in its rack.
        bool rack_storage = false;
        /// Slots, and what is held at the start, also take memory, in any whole number of GiB.
        bool memory = false;
    };

    Planted(const Recipe& recipe, std::uint32_t seed);

    Machine machine;
    Jobspec jobspec;
};

} // namespace allot::test
