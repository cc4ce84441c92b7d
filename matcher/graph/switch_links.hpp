#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot {

/// All links of the network by name, both those that the tree implies and those that are listed,
/// but none of a host that is not there. Each is there once, with its widest bandwidth, and the
/// hosts' come first, in order of rank. A switch whose name an earlier one has goes by its path.
std::vector<NetworkLink> all_network_links(const Cluster& cluster);

} // namespace allot
