#pragma once

#include "matcher/search/outcome.hpp"
#include "plugin/holding/size.hpp"

#include <string>

namespace allot::plugin {

enum class OrderName : std::uint8_t { fifo, short_first };

/// What a site decides. A cap of 0 is no cap.
struct Settings {
    SearchOptions search;
    /// A search that needs more steps than this goes on in the background, since every other
    /// caller waits for one that runs in line.
    std::uint64_t inline_work = 250'000;
    double grace = 30;
    std::string operator_key; ///< if empty, there is no operator

    Size user_max;
    std::int64_t user_max_allocations = 0;
    std::int64_t user_max_waiting = 0;

    std::int64_t max_waiting = 100'000;
    std::size_t max_waiting_bytes = std::size_t{1} << 30;
    std::size_t max_history = 10'000;

    OrderName order = OrderName::fifo;
    /// How many waiters of each queue have a guaranteed start.
    std::size_t depth = 1;

    bool caps_users() const { return user_max != Size{} || user_max_allocations != 0; }
};

} // namespace allot::plugin
