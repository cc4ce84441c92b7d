#include "test/proof/build.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/read/read.hpp"

namespace allot::proof {
namespace {

std::vector<GpuLink> gpu_links_of(const Tree& tree, int host) {
    std::vector<GpuLink> links;
    for (const int gpu : members(tree.below(host)))
        for (const Link& link : tree[gpu].links)
            links.push_back({tree[gpu].id, trailing_number(link.to), link.bandwidth});
    return links;
}

} // namespace

Cluster cluster_of(const Tree& tree) {
    if (!tree.has_links_or_feeds())
        return parse_cluster(tree.jgf(), "cluster.json");
    ClusterBuilder builder;
    for (int vertex = 0; vertex < tree.size(); ++vertex) {
        const Spot& spot = tree[vertex];
        builder.add({spot.type, spot.id, spot.name, spot.rank, spot.properties, spot.unit,
                     spot.unit.empty() ? 0 : tree.capacity(vertex), spot.down});
        if (vertex != 0)
            builder.contain(spot.parent, vertex);
        if (spot.is_host())
            builder.link_gpus(vertex, gpu_links_of(tree, vertex));
        if (spot.feeds)
            builder.feed({spot.name, *spot.feeds});
        for (const Link& link : spot.type == "gpu" ? std::vector<Link>{} : spot.links)
            builder.link({vertex == 0 ? link.from : spot.name, link.to, spot.is_host()});
    }
    return builder.build();
}

} // namespace allot::proof
