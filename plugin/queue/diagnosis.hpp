#pragma once

#include "plugin/queue/node_provider.hpp"
#include "plugin/queue/planner.hpp"

namespace allot::plugin {

/// Works out why a request cannot start now, and whether it ever can.
class Diagnosis {
public:
    Diagnosis(const Ledger& ledger, const Settings& settings, const Rules& rules,
              const Waiters& waiters, const Guarantees& guarantees, Placer& placer,
              Planner& planner, const Time& now)
        : ledger_(ledger), settings_(settings), rules_(rules), waiters_(waiters),
          guarantees_(guarantees), placer_(placer), planner_(planner), now_(now) {}

    /// Throws Refusal if waiting cannot help it, nor the parent, which may be null.
    WaitReason first_reason(PendingRequest& pending, NodeProvider* parent);
    /// For a request that already waits.
    WaitReason present_reason(PendingRequest& pending);
    /// Throws the Refusal for a verdict that is `impossible` or `invalid`.
    void refuse_if_hopeless(PendingRequest& pending, const Outcome& outcome);

private:
    bool would_fit_as_threads(const PendingRequest& pending);
    WaitReason reason_for(PendingRequest& pending, Outcome on_held);
    std::string over_cap(PendingRequest& pending, const Outcome& on_held);
    WaitReason reason_for(const Booking& in_the_way) const;
    void check_beside_its_own(PendingRequest& pending);
    std::optional<Number> deadlocked_with(PendingRequest& extension);

    const Ledger& ledger_;
    const Settings& settings_;
    const Rules& rules_;
    const Waiters& waiters_;
    const Guarantees& guarantees_;
    Placer& placer_;
    Planner& planner_;
    const Time& now_;
    std::optional<Occupancy> empty_;
};

} // namespace allot::plugin
