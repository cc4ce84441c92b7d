#pragma once

#include "matcher/text/units.hpp"

#include <bit>
#include <cstdint>
#include <limits>
#include <span>

namespace allot {

/// More than any cluster has. Sums and products of amounts stop here instead of overflowing.
inline constexpr Amount plenty = std::numeric_limits<Amount>::max();

inline Amount capped_sum(Amount a, Amount b) {
    Amount sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? plenty : sum;
}

inline Amount capped_product(Amount a, Amount b) {
    Amount product = 0;
    return __builtin_mul_overflow(a, b, &product) ? plenty : product;
}

/// For tables whose keys are lists of numbers.
struct HashAmounts {
    std::size_t operator()(std::span<const Amount> amounts) const {
        std::uint64_t hash = 0;
        for (const Amount amount : amounts)
            hash = (std::rotl(hash, 26) ^ static_cast<std::uint64_t>(amount)) * 0x9e3779b97f4a7c15;
        return hash;
    }
};

} // namespace allot
