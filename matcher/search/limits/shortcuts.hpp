#pragma once

#include "matcher/search/greedy.hpp"
#include "matcher/search/limits/offers.hpp"

#include <optional>
#include <span>

namespace allot::matching {

/// Greedy placement and counting for a job whose footprint is limited. Left to itself, greedy
/// placement scatters a job over the fullest hosts, so this tells it where to look.
class Shortcuts {
public:
    Shortcuts(Search& search, Greedy& greedy, std::span<const Unplaced> job, const Occupancy& now)
        : search_(search), greedy_(greedy), job_(job), now_(now) {}

    /// True if the job is now placed within its limits, and false if it cannot be. Nothing if only
    /// the exact search can tell.
    std::optional<bool> decide();

    /// Places the job in as few `near` zones as counting allows, if that is easy.
    bool place_in_fewest();

private:
    std::optional<bool> concentrate(measure::Id id);
    Amount least_on_empty(Offers& offers);
    bool place_in_least(Offers& offers, measure::Id id, Amount least);
    bool place_in_chosen(const Offers& offers);
    bool place_in_one(const Offers& offers);
    bool place_in_idle(const Offers& offers, Amount count);
    bool place_in_one_part(const Zones& zones);
    bool place_in_part_of(LocationId host, const Zones& zones);
    bool place_in(Region region);

    Search& search_;
    Greedy& greedy_;
    std::span<const Unplaced> job_;
    const Occupancy& now_;
};

} // namespace allot::matching
