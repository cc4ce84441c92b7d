#include "plugin/schedule/guards.hpp"

#include "matcher/text/duration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::plugin {

std::string Guard::reason(Time now) const {
    std::string text =
        is_loan
            ? fmt::format("what it needs is only lent, by allocation {}", keeper)
            : fmt::format("what it needs is kept for request {}, which has waited longer", keeper);
    if (needed_at != never && needed_at > now)
        text += ", and can be had for at most " + format_duration(needed_at - now);
    return text;
}

Fence::Fence(Occupancy& occupancy, const Guards& guards) : occupancy_(occupancy) {
    for (const Guard& guard : guards)
        take(guard.holds);
}

Fence::Fence(Occupancy& occupancy, const Guards& guards, std::span<const Hold> holds)
    : occupancy_(occupancy) {
    std::vector<Hold> near;
    for (LocationId last = no_location; const Hold& hold : holds)
        if (std::exchange(last, hold.location) != hold.location)
            for (const Guard& guard : guards)
                std::ranges::copy(holds_on(guard.holds, hold.location), std::back_inserter(near));
    take(near);
}

void Fence::take(std::span<const Hold> holds) {
    std::ranges::copy(occupancy_.take_free_part(holds), std::back_inserter(taken_));
}

const Guard& in_the_way(const Guards& guards, std::span<const Hold> holds) {
    const auto found = std::ranges::find_if(
        guards, [&](const Guard& guard) { return compete(holds, guard.holds); });
    return found == guards.end() ? guards.front() : *found;
}

} // namespace allot::plugin
