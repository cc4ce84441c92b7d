#pragma once

#include "plugin/queue/planner.hpp"

namespace allot::plugin {

/// Estimates starts for the first waiters that have no guarantee, by planning them one after the
/// other on the calendar without booking them.
class Forecast {
public:
    Forecast(const Ledger& ledger, Waiters& waiters, const Guarantees& guarantees,
             const Placer& placer, Planner& planner, const Time& now)
        : ledger_(ledger), waiters_(waiters), guarantees_(guarantees), placer_(placer),
          planner_(planner), now_(now) {}

    /// `never` if it is not known.
    Time start_of(const PendingRequest& waiter);

private:
    bool is_current(const std::vector<Ticket>& first) const;
    void plan(std::vector<Ticket> first);

    const Ledger& ledger_;
    Waiters& waiters_;
    const Guarantees& guarantees_;
    const Placer& placer_;
    Planner& planner_;
    const Time& now_;

    std::vector<Ticket> first_; ///< the waiters that it was made for
    std::map<Ticket, Time> starts_;
    std::uint64_t version_ = 0;
    Time made_at_ = -never;
    std::uint64_t cost_ = 0;
};

} // namespace allot::plugin
