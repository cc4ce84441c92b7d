#pragma once

#include "plugin/ledger/ledger.hpp"

#include <deque>
#include <functional>

namespace allot::plugin {

/// Winds an occupancy forward by ending allocations in the order expected, and back again when it
/// goes. This stands in for a planner on every vertex: a grant that nobody waits behind pays
/// nothing for it.
class Future {
public:
    using Probe = std::function<std::optional<Placement>()>;

    /// The allocation `lasting`, if any, is taken never to end.
    Future(const Ledger& ledger, Occupancy& occupancy, Number lasting);
    Future(const Future&) = delete;
    Future& operator=(const Future&) = delete;
    ~Future() { move_to(0); }

    /// Moves to the first moment at which `probe` finds something, with a number of probes that is
    /// logarithmic in the allocations passed. If there is none, it stays where it was.
    std::optional<Placement> advance_until(const Probe& probe);
    /// The last allocation that has ended by now; before all of them if none has.
    Ending horizon() const { return ended_ == 0 ? origin_ : steps_[ended_ - 1].ending; }
    bool has_ended(const Terms& terms) const;

    /// Takes `holds` until `free_at`. The present moment can then no longer be undone.
    void book(std::vector<Hold> holds, Time free_at);

private:
    struct Step {
        Ending ending;
        std::span<const Hold> holds;
    };

    void move_to(std::size_t ended);

    Occupancy& occupancy_;
    Number lasting_;
    std::vector<Step> steps_;
    std::size_t ended_ = 0;
    Ending origin_{-never};
    std::deque<std::vector<Hold>> booked_;
};

} // namespace allot::plugin
