#pragma once

#include "plugin/schedule/elastic.hpp"

namespace allot::plugin {

/// Decides what to take back so that a waiter can start after the grace period: nodes that elastic
/// allocations have above their minimum, and then preemptible allocations of lower priority. It
/// takes nothing unless that is enough, and nothing that the waiter could do without.
class Reclaimer {
public:
    Reclaimer(Planning& planning, WaitQueue& queue, Elastic& elastic, Endings& endings)
        : ledger_(planning.ledger), settings_(planning.settings), planning_(planning),
          queue_(queue), elastic_(elastic), endings_(endings), now_(planning.now) {}

    /// For the first waiters that have a guarantee.
    void reclaim();
    /// Whether anything could be taken or offered, and the calendar has changed since `catch_up`.
    bool is_behind() const;
    /// Reclaims, and then has the nodes that are still idle offered.
    void catch_up();
    /// Something has changed that the calendar does not show.
    void look_again() { seen_version_ = 0; }
    /// When the passing of time alone may make it worth trying again.
    Time next_deadline() const { return next_deadline_; }

private:
    /// A preemptible allocation, or one host of an elastic one.
    struct Candidate {
        Number number = 0;
        LocationId host = no_location;
    };

    Time next_chance() const;
    void reclaim_for(PendingRequest& waiter);
    std::vector<Candidate> candidates_for(const PendingRequest& waiter);
    std::vector<Candidate> those_needed(PendingRequest& waiter, std::span<const Candidate> enough);
    std::vector<Hold> holds_of(const Candidate& candidate) const;
    Window window_of(const PendingRequest& waiter) const;
    Assumptions assuming_gone(const PendingRequest& waiter, std::span<const Candidate> taken) const;
    std::optional<Placement> place_without(PendingRequest& waiter,
                                           std::span<const Candidate> taken);

    const Ledger& ledger_;
    const Settings& settings_;
    Planning& planning_;
    WaitQueue& queue_;
    Elastic& elastic_;
    Endings& endings_;
    const Time& now_;
    Time next_deadline_ = never;
    std::uint64_t seen_version_ = 0; ///< of the calendar
};

} // namespace allot::plugin
