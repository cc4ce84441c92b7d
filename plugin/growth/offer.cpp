#include "plugin/growth/offer.hpp"

#include "matcher/graph/edit.hpp"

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

Totals size_of_node(const Cluster& cluster, LocationId host) {
    Totals size;
    for (const Part& part : cluster.layout_of(host).parts) {
        size.cores += part.type == cluster.known().core ? 1 : 0;
        size.gpus += part.type == cluster.known().gpu ? 1 : 0;
        size.memory += part.type == cluster.known().memory ? part.size : 0;
    }
    return size;
}

OfferedCluster::OfferedCluster(const Cluster& current, const Cluster& offer)
    : cluster_(std::make_shared<const Cluster>(with_offer(current, offer))), matcher_(cluster_) {
    std::ranges::copy_if(cluster_->hosts(), std::back_inserter(spare_), [&](LocationId host) {
        return host >= current.locations().size() || current.kind_of(host).absent;
    });
    std::ranges::sort(spare_);
}

Trial OfferedCluster::trial(const Occupancy& now) {
    return {matcher_, Occupancy(now, cluster_), spare_};
}

Trial OfferedCluster::empty_trial(std::vector<Hold> lasting) {
    std::erase_if(lasting, [this](const Hold& hold) {
        return std::ranges::binary_search(spare_, hold.location);
    });
    Occupancy occupancy(cluster_);
    occupancy.take_free_part(lasting);
    return {matcher_, std::move(occupancy), spare_};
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
