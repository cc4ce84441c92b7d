#pragma once

#include "matcher/graph/route.hpp"

#include <boost/graph/adjacency_list.hpp>

#include <optional>
#include <vector>

// Private to this folder, so that little else has to compile Boost.

namespace allot {

/// The weight of an edge is its bandwidth.
using LinkGraph =
    boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, boost::no_property, Amount>;

/// By vertex: the widest of the shortest routes to it, through only those vertices that `forward`.
std::vector<std::optional<Route>> routes_from(const LinkGraph& graph, std::size_t source,
                                              const std::vector<bool>& forward);

} // namespace allot
