#pragma once

#include "plugin/ledger/ledger.hpp"
#include "plugin/schedule/pending_request.hpp"
#include "plugin/schedule/settings.hpp"

namespace allot::plugin {

/// Queues and caps: what a request may have, whatever is free.
class Rules {
public:
    Rules(const Ledger& ledger, const Settings& settings) : ledger_(ledger), settings_(settings) {}

    /// Gives the request its queue, duration and narrowed jobspec. Throws Refusal.
    void apply(PendingRequest& pending) const;

    bool limits_size(const PendingRequest& pending) const;
    /// By how much the placement would make the request's allocation grow.
    Size growth(const PendingRequest& pending, const Placement& placement) const;

    // Each of these two gives a reason, or nothing.
    /// Why one allocation may never grow by so much.
    std::string past_limit(const PendingRequest& pending, const Size& growth) const;
    /// Why the user must first give something back.
    std::string over_cap(const PendingRequest& pending, const Size& growth) const;

private:
    const Queue* queue_for(const PendingRequest& pending, const Allocation* extended) const;
    void keep_to_new_nodes(PendingRequest& pending, const Allocation& extended) const;
    const Allocation* extended_by(const PendingRequest& pending) const;

    const Ledger& ledger_;
    const Settings& settings_;
};

/// Null if there is none of that name.
const Queue* find_queue(const Cluster& cluster, std::string_view name);

} // namespace allot::plugin
