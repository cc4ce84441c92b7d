#pragma once

#include "attrs/refusal.hpp"
#include "matcher/search/outcome.hpp"
#include "plugin/ledger/ledger.hpp"
#include "plugin/queue/pending_request.hpp"
#include "plugin/queue/settings.hpp"

namespace allot::plugin {

/// Queues and caps: what a request may have, whatever is free.
class Rules {
public:
    Rules(const Ledger& ledger, const Settings& settings) : ledger_(ledger), settings_(settings) {}

    /// Gives the request its queue, time, priority, narrowed jobspec and demand. A reacquisition
    /// needs none. Throws Refusal.
    void apply(PendingRequest& pending) const;
    /// The queue that it names, or its allocation's, or the default. May be null. Throws Refusal.
    const Queue* queue_for(const PendingRequest& pending) const;

    /// When its allocation would expire if it were met at `start`.
    Time end_of(const PendingRequest& pending, Time start) const;
    /// When its resources would be free again, if it were met as soon as it may be.
    Time free_at(const PendingRequest& pending, Time now) const {
        return end_of(pending, std::max(now, pending.request.begin)) + settings_.grace;
    }
    /// Null unless it is an extension.
    const Allocation* extended_by(const PendingRequest& pending) const;
    /// What will not come free while it waits: its job's launch cores, and what it extends.
    std::vector<Hold> lasting_holds(const PendingRequest& pending) const;

    /// The most that it could ever add to its allocation.
    SizeLimit limit(const PendingRequest& pending) const;
    /// The most that it may add while its user has `usage`; nothing if the user may have no more.
    std::optional<SizeLimit> allowance(const PendingRequest& pending, const Usage& usage) const;
    /// By how much the placement would make its allocation grow.
    Size growth(const PendingRequest& pending, const Placement& placement) const;

    // Each of these two gives a reason, or nothing.
    /// Why one allocation may never grow by so much.
    std::string past_limit(const PendingRequest& pending, const Size& growth) const;
    /// Why a user with `usage` must first give something back.
    std::string over_cap(const PendingRequest& pending, const Usage& usage,
                         const Size& growth) const;

private:
    void apply_queue(PendingRequest& pending, const Queue& queue) const;
    void apply_expiration(PendingRequest& pending) const;
    void keep_to_new_nodes(PendingRequest& pending, const Allocation& extended) const;
    bool has_most_allocations(const PendingRequest& pending, const Usage& usage) const;

    const Ledger& ledger_;
    const Settings& settings_;
};

/// For a request that waited for an allocation to end in the other way.
Refusal failed_dependency(Number awaited, bool succeeded);

/// Null if there is none of that name.
const Queue* find_queue(const Configuration& configuration, std::string_view name);

} // namespace allot::plugin
