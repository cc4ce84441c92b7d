#pragma once

#include "matcher/text/idset.hpp"

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

namespace allot {

/// The numbers that a request accepts: one, a range (Flux RFC 14 and 45), or a list.
struct Count {
    static constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

    std::int64_t min = 1;
    std::int64_t max = 1;
    char step = '+'; ///< '+', '*' or '^', applied with `operand` to get from one value to the next
    std::int64_t operand = 1;
    IdSet listed; ///< if not empty, the accepted values, from `min` to `max`

    static Count exactly(std::int64_t value) { return {value, value}; }
    static Count at_least(std::int64_t value) { return {value, unbounded}; }
    /// Reads "4", "1+", "2-16:2:*" or "4,9,16". Throws InputError.
    static Count parse(std::string_view text);

    /// From `min` by steps, up to `max` or the last value below it. Throws InputError.
    static Count range(std::int64_t min, std::int64_t max, std::string_view step,
                       std::int64_t operand);

    bool is_range() const { return max > min; }
    /// The largest accepted value up to `limit`, which is at least `min`.
    std::int64_t largest_up_to(std::int64_t limit) const;
    std::string text() const;

    bool operator==(const Count&) const = default;
};

} // namespace allot
