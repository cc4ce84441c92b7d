#include "plugin/growth/offer.hpp"

#include "matcher/graph/join.hpp"

#include <algorithm>

namespace allot::plugin {
namespace {

Cluster with_offer(const Cluster& current, const Cluster& offer) {
    Hosts missing;
    std::ranges::copy_if(offer.hosts(), std::back_inserter(missing), [&](LocationId host) {
        return !offer.kind_of(host).down && !current.resolve_location(offer.location(host).name);
    });
    return with_hosts(current, offer, missing);
}

} // namespace

OfferedCluster::OfferedCluster(const Cluster& current, const Cluster& offer)
    : cluster_(std::make_shared<const Cluster>(with_offer(current, offer))), matcher_(cluster_) {
    std::ranges::copy_if(cluster_->hosts(), std::back_inserter(spare_), [&](LocationId host) {
        return host >= current.locations().size() || current.kind_of(host).absent;
    });
}

Trial OfferedCluster::trial(const Occupancy& now) {
    return {matcher_, Occupancy(now, cluster_), spare_};
}

Trial OfferedCluster::empty_trial(const Hosts& joined) {
    Hosts spare = spare_;
    spare.insert(spare.end(), joined.begin(), joined.end());
    return {matcher_, Occupancy(cluster_), std::move(spare)};
}

std::vector<std::string> OfferedCluster::names_of(const Hosts& hosts) const {
    std::vector<std::string> names;
    names.reserve(hosts.size());
    for (const LocationId host : hosts)
        names.push_back(cluster_->location(host).name);
    return names;
}

Hosts OfferedCluster::hosts_named(const std::vector<std::string>& names) const {
    Hosts hosts;
    for (const std::string& name : names)
        if (const std::optional<LocationId> host = cluster_->find_host(name))
            hosts.push_back(*host);
    return hosts;
}

} // namespace allot::plugin
