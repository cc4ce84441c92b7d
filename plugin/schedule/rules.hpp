#pragma once

#include "plugin/ledger/ledger.hpp"
#include "plugin/schedule/claim.hpp"
#include "plugin/schedule/settings.hpp"

namespace allot::plugin {

/// Queues and caps: what a claim may have, whatever is free.
class Rules {
public:
    Rules(const Ledger& ledger, const Settings& settings) : ledger_(ledger), settings_(settings) {}

    /// Gives the claim its queue, duration and narrowed jobspec. Throws Refusal.
    void apply(Claim& claim) const;

    bool limits_size(const Claim& claim) const;
    /// By how much the placement would make the claim's allocation grow.
    Size growth(const Claim& claim, const Placement& placement) const;

    // Each of these two gives a reason, or nothing.
    /// Why one allocation may never grow by so much.
    std::string past_limit(const Claim& claim, const Size& growth) const;
    /// Why the user must first give something back.
    std::string over_cap(const Claim& claim, const Size& growth) const;

private:
    const Queue* queue_for(const Claim& claim, const Allocation* extended) const;
    void keep_to_new_nodes(Claim& claim, const Allocation& extended) const;
    const Allocation* extended_by(const Claim& claim) const;

    const Ledger& ledger_;
    const Settings& settings_;
};

/// Null if there is none of that name.
const Queue* find_queue(const Cluster& cluster, std::string_view name);

} // namespace allot::plugin
