#pragma once

#include "plugin/growth/borrowed.hpp"
#include "plugin/growth/offer.hpp"
#include "plugin/queue/rules.hpp"

namespace allot::plugin {

/// What the parent can lend: its offer and its limits, corrected by the nodes that have come.
class ParentSupply {
public:
    ParentSupply(const Ledger& ledger, const Rules& rules, const BorrowedNodes& borrowed)
        : ledger_(ledger), rules_(rules), borrowed_(borrowed) {}

    bool has_offer() const { return offer_.has_value(); }
    /// Throws InputError if its nodes could not join the cluster.
    void set_offer(Cluster offer, std::size_t max_nodes);
    /// Returns whether they have changed.
    bool set_limits(ParentLimits limits);
    /// Returns what the nodes have shown to be wrong, in words, or nothing.
    std::string learn_from(const Ask& ask, const Cluster& nodes, Time deadline, Time now);

    const ParentLimits& limits() const { return limits_; }
    /// It lasts until the cluster or the offer changes.
    OfferedCluster& offered();
    /// As NodeProvider's.
    std::optional<std::string> obstacle_to(const PendingRequest& pending, Time now);

private:
    void forget_stale_offers();

    const Ledger& ledger_;
    const Rules& rules_;
    const BorrowedNodes& borrowed_;
    std::optional<Cluster> offer_;
    std::size_t max_nodes_ = 0; ///< the host's own limit
    ParentLimits limits_;
    // These are made when they are needed. The second has the borrowed nodes as they are offered.
    std::optional<OfferedCluster> offered_;
    std::optional<OfferedCluster> offered_anew_;
    std::shared_ptr<const Cluster> offered_beside_; ///< what those two were made from
};

} // namespace allot::plugin
