#pragma once

#include "matcher/graph/feeds.hpp"
#include "matcher/jobspec/jobspec.hpp"
#include "matcher/state/cluster_index.hpp"

#include <map>

namespace allot::matching {

/// Hosts that the same pools feed, of some types.
struct FedHosts {
    std::vector<PartId> pools; ///< of the root, in order of type
    IdSet ranks;
};

/// A cluster's feeds, sorted for the search. It is kept from one search to the next.
class FeedIndex {
public:
    explicit FeedIndex(const Cluster& cluster);

    /// The types whose pools feed hosts.
    TypeSet types() const { return types_; }
    /// In order of their pools. A host that lacks a pool of one of the types is in none.
    std::span<const FedHosts> hosts_by_pools(TypeSet types);
    /// The pools of those types that feed a host; 0 where there is none.
    std::vector<PartId> pools_of(LocationId host, TypeSet types) const;

private:
    const Cluster& cluster_;
    std::vector<FeedsOfType> feeds_; ///< in order of type
    TypeSet types_ = 0;
    std::map<TypeSet, std::vector<FedHosts>> by_types_;
};

/// A top-level slot that draws on pools which feed hosts. Each copy has one pool of each type, and
/// those feed all of its nodes. For the copies on one FedHosts, that can be said without feeds:
///
///     slot[4] → (node, power[300])     becomes     slot[4] → (node on n[0-7], power[300] of pdu0)
class FedSlot {
public:
    struct Draw {
        TypeId type;
        Amount amount; ///< of one copy
    };

    /// `slot` must outlive it. Throws InputError.
    FedSlot(const ClusterIndex& cluster_index, TypeSet fed_types, const Request& slot);

    /// In order of type. Empty if feeds do not matter to the request.
    std::span<const Draw> draws() const { return draws_; }
    TypeSet types() const { return types_; }
    const Request& request() const { return *request_; }

    /// Nothing if the request's own ids rule out one of the pools.
    std::optional<Request> on(const FedHosts& hosts, Amount copies) const;

private:
    TypeId type_of(const Request& request) const;
    bool needs_feeding(const Request& request) const;
    void survey(const Request& request, Amount times, std::map<TypeId, Amount>& amounts);
    bool confine(Request& request, const FedHosts& hosts) const;

    const ClusterIndex* cluster_index_;
    const Request* request_;
    TypeSet fed_types_;
    TypeSet types_ = 0;
    std::vector<Draw> draws_;
    bool has_hosts_ = false;
    bool has_groups_ = false;
};

} // namespace allot::matching
