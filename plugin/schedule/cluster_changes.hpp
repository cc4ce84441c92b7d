#pragma once

#include "plugin/schedule/endings.hpp"
#include "plugin/schedule/grants.hpp"

namespace allot::plugin {

/// Changes the cluster under the allocations and the waiters, for the operator or for a parent.
class ClusterChanges {
public:
    ClusterChanges(Planning& planning, WaitQueue& queue, Retries& retries, Grants& grants,
                   const Access& access, Endings& endings, Reporter& reporter)
        : ledger_(planning.ledger), rules_(planning.rules), waiters_(planning.waiters),
          queue_(queue), retries_(retries), grants_(grants), access_(access), endings_(endings),
          reporter_(reporter) {}

    // The operator's directives. They throw Refusal or InputError.
    void drain(PendingRequest& pending);
    void set_properties(PendingRequest& pending);

    /// In both of these, all that is held must keep its ids on the new cluster.
    void join(std::shared_ptr<const Cluster> grown, const Departures& departures);
    void leave(std::shared_ptr<const Cluster> shrunk, std::span<const LocationId> hosts,
               const std::string& reason);
    void set_departures(const Departures& departures);
    /// Moves the cluster's own end. Waiters that can no longer end by then are refused.
    void set_expiration(Time expiration);

private:
    /// The request's nodes, as the cluster spells them. With `or_drained`, a drained node need not
    /// be in it.
    std::vector<std::string> nodes_named(const PendingRequest& pending, bool or_drained) const;

    Ledger& ledger_;
    const Rules& rules_;
    const Waiters& waiters_;
    WaitQueue& queue_;
    Retries& retries_;
    Grants& grants_;
    const Access& access_;
    Endings& endings_;
    Reporter& reporter_;
};

} // namespace allot::plugin
