#pragma once

#include "matcher/jobspec/jobspec.hpp"
#include "test/proof/tree.hpp"

#include <optional>

// What the matching rules say of one request and one vertex. How requests bear on each other is
// stated twice, apart: as a test of a placement in checker.cpp, and as a search in exhaust.cpp.

namespace allot::proof {

/// A request, with all that follows from its place in the jobspec worked out.
struct Need {
    enum class Kind { shared, whole, pool, slot, share };

    const Request* request = nullptr;
    std::uint32_t index = 0; ///< in its list as written
    Kind kind = Kind::shared;
    std::int64_t count = 1; ///< the minimum
    std::int64_t scale = 1; ///< of a pool: the amount that each of `count` stands for
    Set suitable; ///< the vertices it may match; for a slot, those that hold all its types
    bool names_one_type = false;     ///< of a slot
    bool is_apart = false;           ///< of a slot: each copy needs a `suitable` vertex to itself
    bool is_spread_unevenly = false; ///< any count will do, if the job's total is right
    /// Of a top-level slot: for each way to choose its copy's feeding pools, what that rules out.
    std::vector<Set> barred_by_feeds{Set()};
    std::vector<Need> with;
};

/// A job with one of each group of `xor_slot`s chosen.
using Choice = std::vector<Need>;

/// Whether `spread` speaks of slots, because its type is found only in hosts.
bool spreads_slots(const Tree& tree, const Jobspec& jobspec);

/// Every choice, the most preferred first. They point into `jobspec`.
std::vector<Choice> choices_of(const Tree& tree, const Jobspec& jobspec);

/// Every way to spread the job's `uneven` requests over its nodes; none if it has no such request.
std::vector<Choice> uneven_choices_of(const Choice& even);
/// The one job of which those are all instances.
Choice with_any_spread(Choice even);

/// The vertices that a copy of `slot` may lie below, when the slot itself is below `scope`.
std::vector<int> places_for_copy(const Tree& tree, const Need& slot, int scope);

/// In the order written; null if the job has none.
const Need* first_range(const std::vector<Need>& needs);
bool accepts(const Count& count, std::int64_t value);
std::optional<std::int64_t> next_accepted(const Count& count, std::int64_t value);

/// What is spoken for.
struct Load {
    Set whole;   ///< held whole, or inside what is
    Set used;    ///< those, and whatever is shared or drawn from
    Set drained; ///< drained hosts and all inside them
    std::vector<std::int64_t> drawn = std::vector<std::int64_t>(max_vertices);
};

} // namespace allot::proof
