#pragma once

#include "test/support/setting.hpp"
#include "tools/pmix/connection.hpp"

#include <cstdint>
#include <random>
#include <set>
#include <string>

// What the crash and the soak test share.

namespace allot::test {

/// The nodes are n0 to n16, and the last has the property `pinned`.
inline constexpr int node_count = 17;
inline constexpr int cores_on_node = 8;
extern const char* const stress_cluster;

/// Cores, numbered through the whole cluster.
using Cores = std::set<int>;
Cores cores_in(const pmix::Reply& grant);

class Dice {
public:
    /// Streams differ from each other, and with $ALLOT_SEED.
    explicit Dice(std::int64_t stream) : engine_(setting("ALLOT_SEED", 1) * 1'000'003L + stream) {}

    int between(int least, int most) { return std::uniform_int_distribution(least, most)(engine_); }
    bool one_in(int chances) { return between(1, chances) == 1; }

private:
    std::mt19937_64 engine_;
};

} // namespace allot::test
