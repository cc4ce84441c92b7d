#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot {

/// The links that the tree implies: each host and switch, in order, with the nearest switch that it
/// lies in, or else `no_location`.
std::vector<std::pair<LocationId, LocationId>> implied_links(const Cluster& cluster);

/// All links of the network by name, both those that the tree implies and those that are listed,
/// but none of a host that is not there. Each is there once, with its widest bandwidth, and the
/// hosts' come first, in order of rank. A switch whose name an earlier one has goes by its path.
std::vector<NetworkLink> all_network_links(const Cluster& cluster);

/// Those of `links` that lead up from `hosts`, each from its `from` to its `to`.
std::vector<NetworkLink> links_above(std::span<const std::string> hosts,
                                     std::span<const NetworkLink> links);

/// Like links as one: each of `switches` is linked to each of `to`.
struct LinkBundle {
    std::vector<std::string> switches, to;
    bool is_to_hosts = false;
    Amount bandwidth = 0;
};

/// In the order of their first links.
std::vector<LinkBundle> bundles_of(std::span<const NetworkLink> links);

} // namespace allot
