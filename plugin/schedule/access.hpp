#pragma once

#include "plugin/ledger/ledger.hpp"
#include "plugin/queue/settings.hpp"
#include "plugin/queue/waiters.hpp"

#include <unordered_set>

namespace allot::plugin {

/// What a request names, and whether its caller may act on that. Each check throws Refusal.
class Access {
public:
    Access(const Ledger& ledger, const Waiters& waiters, const Settings& settings)
        : ledger_(ledger), waiters_(waiters), settings_(settings) {}

    /// The allocation that the request is to change. Sets its number and its payer.
    const Allocation& allocation_for(PendingRequest& pending) const;
    /// The same, and the allocation must not be over.
    const Allocation& live_allocation_for(PendingRequest& pending) const;
    /// Those that the caller may use without naming one, oldest first, leaving out launch cores.
    std::vector<const Allocation*> allocations_of(const Requester& who) const;
    /// The one waiter that a cancellation names.
    Ticket waiter_for(const PendingRequest& cancellation) const;

    void check_operator(const PendingRequest& pending) const;
    /// `queue` may be null.
    void check_priority(const PendingRequest& pending, const Queue* queue) const;

    /// A namespace is present from its first request for an allocation until it has gone.
    void note_present(const std::string& nspace) { present_.insert(nspace); }
    /// Returns whether it was present.
    bool note_gone(const std::string& nspace) { return present_.erase(nspace) != 0; }
    bool is_present(const std::string& nspace) const { return present_.contains(nspace); }

private:
    const Allocation& by_id(PendingRequest& pending) const;
    const Allocation* by_name(const PendingRequest& pending) const;
    const Allocation& only_allocation_of(const PendingRequest& pending) const;
    std::vector<Ticket> waiters_named_by(const PendingRequest& cancellation) const;
    bool may_cancel(const PendingRequest& cancellation, const PendingRequest& waiter) const;
    bool is_operator(const PendingRequest& pending) const;

    const Ledger& ledger_;
    const Waiters& waiters_;
    const Settings& settings_;
    std::unordered_set<std::string> present_;
};

} // namespace allot::plugin
