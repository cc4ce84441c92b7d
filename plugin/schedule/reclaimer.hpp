#pragma once

#include "plugin/schedule/elastic.hpp"

namespace allot::plugin {

/// Decides what to take back so that a waiter can start after the grace period: nodes that elastic
/// allocations have above their minimum, and then preemptible allocations of lower priority. It
/// takes nothing unless that is enough, and nothing that the waiter could do without.
class Reclaimer {
public:
    Reclaimer(const Ledger& ledger, const Settings& settings, WaitQueue& queue, Elastic& elastic,
              Endings& endings, const Time& now)
        : ledger_(ledger), settings_(settings), queue_(queue), elastic_(elastic), endings_(endings),
          now_(now) {}

    /// For the first waiters that have a guarantee.
    void reclaim();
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
    WaitQueue& queue_;
    Elastic& elastic_;
    Endings& endings_;
    const Time& now_;
    Time next_deadline_ = never;
};

} // namespace allot::plugin
