#include "matcher/graph/gpu_links.hpp"

#include "matcher/graph/link_graph.hpp"

#include <bit>

namespace allot {
namespace {

/// The GPUs come first among the vertices, in the layout's order, and then the switches.
struct GpuGraph {
    GpuGraph(const Layout& layout, TypeId gpu, Amount (*weight)(const GpuLink&)) {
        std::map<std::int64_t, std::size_t> vertices;
        for (PartId part = 0; part < layout.parts.size(); ++part)
            if (layout.parts[part].type == gpu) {
                vertices.emplace(layout.parts[part].id, add_vertex(graph));
                parts.push_back(part);
            }
        const auto vertex_of = [&](std::int64_t end) {
            return vertices.contains(end) ? vertices[end] : vertices[end] = add_vertex(graph);
        };
        std::map<std::pair<std::size_t, std::size_t>, Amount> sums;
        for (const GpuLink& link : layout.gpu_links)
            sums[{vertex_of(link.a), vertex_of(link.b)}] += weight(link);
        for (const auto& [ends, sum] : sums)
            add_edge(ends.first, ends.second, sum, graph);
        forward.resize(parts.size());
        forward.resize(num_vertices(graph), true);
    }

    LinkGraph graph;
    std::vector<PartId> parts;
    std::vector<bool> forward;
};

} // namespace

GpuLinks::GpuLinks(const Layout& layout, TypeId gpu) {
    const std::size_t count = std::ranges::count(layout.parts, gpu, &Part::type);
    if (count == 0 || count > max_linked_gpus)
        return;
    const GpuGraph gpus(layout, gpu, [](const GpuLink& link) {
        return link.bandwidth > 0 ? link.bandwidth : link.count;
    });
    parts_ = gpus.parts;
    neighbours_.resize(size());
    earlier_twins_.resize(size());
    is_complete_ = true;
    for (std::size_t from = 0; from < size(); ++from) {
        const auto routes = routes_from(gpus.graph, from, gpus.forward);
        for (std::size_t to = 0; to < size(); ++to) {
            strengths_.push_back(to == from ? 0 : routes[to].value_or(Route{0, 0}).bandwidth);
            neighbours_[from] |= strengths_.back() > 0 ? only_gpu(to) : 0;
            is_complete_ &= routes[to].has_value();
        }
    }
    for (std::size_t later = 1; later < size(); ++later) {
        for (std::size_t earlier = 0; earlier < later; ++earlier)
            earlier_twins_[later] |= are_twins(earlier, later) ? only_gpu(earlier) : 0;
        is_uneven_ |= !are_twins(0, later);
    }
}

bool GpuLinks::are_twins(std::size_t a, std::size_t b) const {
    for (std::size_t other = 0; other < size(); ++other)
        if (other != a && other != b && strength(a, other) != strength(b, other))
            return false;
    return true;
}

GpuSet GpuLinks::first_component(GpuSet among) const {
    GpuSet reached = among & -among;
    for (GpuSet done = 0; done != reached;) {
        const int next = std::countr_zero(reached & ~done);
        done |= only_gpu(next);
        reached |= neighbours_[next] & among;
    }
    return reached;
}

int GpuLinks::most_linked(GpuSet among) const {
    int most = 0;
    while (std::popcount(among) > most) {
        const GpuSet component = first_component(among);
        most = std::max(most, std::popcount(component));
        among &= ~component;
    }
    return most;
}

std::optional<Route> worst_route(const Cluster& cluster, LocationId host, const IdSet& gpus) {
    const Layout& layout = cluster.layout_of(host);
    GpuGraph all(layout, cluster.known().gpu, [](const GpuLink& link) { return link.bandwidth; });
    std::vector<std::size_t> chosen;
    for (std::size_t nth = 0; nth < all.parts.size(); ++nth)
        if (gpus.contains(layout.parts[all.parts[nth]].id))
            all.forward[chosen.emplace_back(nth)] = true;

    Route worst;
    for (const std::size_t from : chosen) {
        const auto routes = routes_from(all.graph, from, all.forward);
        for (const std::size_t to : chosen) {
            const std::optional<Route>& route = routes[to];
            if (!route)
                return std::nullopt;
            worst = worst_of(worst, *route);
        }
    }
    return worst;
}

} // namespace allot
