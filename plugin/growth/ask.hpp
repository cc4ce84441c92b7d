#pragma once

#include "include/allot.h"
#include "plugin/calendar/totals.hpp"
#include "plugin/holding/time.hpp"

#include <limits>
#include <string>
#include <vector>

namespace allot::plugin {

/// Names an Ask, and then the nodes that came for it.
using AskId = std::uint64_t;

/// What a parent is asked for: any `count` of the candidates.
struct Ask {
    std::size_t count = 0;
    std::vector<std::string> candidates;
    Totals share;             ///< of each node; with 0 cores, all its cores and memory
    double seconds = 0;       ///< 0 is as long as can be
    std::size_t optional = 0; ///< so many of `count` can be done without

    bool is_part() const { return share.cores > 0; }
    bool operator==(const Ask&) const = default;
};

/// allot_limits_t, with no zeros that stand for no limit.
struct ParentLimits {
    static constexpr std::size_t any = std::numeric_limits<std::uint32_t>::max();

    std::size_t min_nodes = 1;
    std::size_t max_nodes = any;
    std::size_t max_total = any;
    std::size_t max_granted = any;
    double max_seconds = never;
    bool lends_parts = false;
    std::string words;

    static ParentLimits of(const allot_limits_t& given) {
        const auto most = [](std::size_t limit) { return limit == 0 ? any : std::min(limit, any); };
        return {std::max<std::size_t>(given.min_nodes, 1),
                most(given.max_nodes),
                given.lends_nothing != 0 ? 0 : most(given.max_total),
                most(given.max_granted),
                given.max_seconds > 0 ? given.max_seconds : never,
                given.lends_parts != 0,
                given.words != nullptr ? given.words : ""};
    }

    /// The most nodes that can be asked for beside so many nodes, of so many asks.
    std::size_t room_beside(std::size_t nodes, std::size_t asks) const {
        const std::size_t room = std::min(max_total - std::min(nodes, max_total),
                                          (max_granted - std::min(asks, max_granted)) * max_nodes);
        return room < min_nodes || max_nodes < min_nodes ? 0 : room;
    }

    bool operator==(const ParentLimits&) const = default;
};

} // namespace allot::plugin
