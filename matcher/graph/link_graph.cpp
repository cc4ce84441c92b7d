#include "matcher/graph/link_graph.hpp"

#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/filtered_graph.hpp>

namespace allot {
namespace {

struct LeavesAForwarder {
    const LinkGraph* graph = nullptr;
    const std::vector<bool>* forward = nullptr;
    std::size_t start = 0;

    bool operator()(LinkGraph::edge_descriptor edge) const {
        return source(edge, *graph) == start || (*forward)[source(edge, *graph)];
    }
};

/// Breadth first, a vertex's route is final before any edge out of it is examined.
struct RouteRecorder : boost::default_bfs_visitor {
    std::vector<std::optional<Route>>* routes;
    std::size_t start;

    void examine_edge(LinkGraph::edge_descriptor edge, const auto& graph) const {
        const std::size_t from = source(edge, graph);
        const Route before = (*routes)[from].value_or(Route{});
        const Route route{before.hops + (from != start), std::min(before.bandwidth, graph[edge])};
        std::optional<Route>& known = (*routes)[target(edge, graph)];
        if (!known || (route.hops == known->hops && route.bandwidth > known->bandwidth))
            known = route;
    }
};

} // namespace

std::vector<std::optional<Route>> routes_from(const LinkGraph& graph, std::size_t source,
                                              const std::vector<bool>& forward) {
    std::vector<std::optional<Route>> routes(num_vertices(graph));
    std::vector<boost::default_color_type> colours(routes.size(), boost::white_color);
    boost::queue<std::size_t> queue;
    routes[source] = Route{};
    boost::breadth_first_visit(
        boost::filtered_graph(graph, LeavesAForwarder{&graph, &forward, source}), source, queue,
        RouteRecorder{{}, &routes, source}, colours.data());
    return routes;
}

} // namespace allot
