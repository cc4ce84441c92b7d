#include "plugin/schedule/future.hpp"

#include <algorithm>
#include <utility>

namespace allot::plugin {

Future::Future(const Ledger& ledger, Occupancy& occupancy, Number lasting)
    : occupancy_(occupancy), lasting_(lasting) {
    steps_.reserve(ledger.endings().size());
    for (const Ending& ending : ledger.endings())
        if (ending.number != lasting)
            steps_.push_back({ending, ledger.at(ending.number).holding.holds()});
}

std::optional<Placement> Future::advance_until(const Probe& probe) {
    const std::size_t before = ended_;
    std::size_t low = ended_; // no moment before this one will do
    std::optional<Placement> found = probe();
    for (std::size_t stride = 1; !found && ended_ < steps_.size(); stride *= 2) {
        low = ended_ + 1;
        move_to(std::min(ended_ + stride, steps_.size()));
        found = probe();
    }
    std::size_t high = found ? ended_ : before;
    while (low < high) {
        move_to(low + (high - low) / 2);
        if (std::optional<Placement> sooner = probe()) {
            found = std::move(sooner);
            high = ended_;
        } else {
            low = ended_ + 1;
        }
    }
    move_to(high);
    return found;
}

bool Future::has_ended(const Terms& terms) const {
    return terms.number != lasting_ && Ending::of(terms) <= horizon();
}

void Future::book(std::vector<Hold> holds, Time free_at) {
    origin_ = horizon();
    steps_.erase(steps_.begin(), steps_.begin() + std::exchange(ended_, 0));
    occupancy_.take(holds);
    const Ending ending{free_at, never};
    steps_.insert(std::ranges::upper_bound(steps_, ending, {}, &Step::ending),
                  {ending, booked_.emplace_back(std::move(holds))});
}

void Future::move_to(std::size_t ended) {
    while (ended_ < ended)
        occupancy_.give_back(steps_[ended_++].holds);
    while (ended_ > ended)
        occupancy_.take(steps_[--ended_].holds);
}

} // namespace allot::plugin
