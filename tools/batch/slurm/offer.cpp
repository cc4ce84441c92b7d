#include "tools/batch/slurm/offer.hpp"

#include "matcher/read/gather.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace allot::batch::slurm {
namespace {

std::string memory_of(const NodeRecord& node) {
    return fmt::format("{} MiB", node.memory_mib);
}

Json entry_from_slurm(const NodeRecord& node) {
    Json entry{{"sockets", node.cores % node.sockets == 0 ? node.sockets : 1},
               {"cores", node.cores},
               {"threads", node.threads_per_core},
               {"memory", memory_of(node)},
               {"properties", node.features}};
    if (node.gres.count("gpu") > 0)
        entry["gpus"]["count"] = node.gres.count("gpu");
    if (!node.gres.gpu_type.empty())
        entry["gpus"]["model"] = as_word(node.gres.gpu_type);
    return entry;
}

/// A further job gets all of a node's memory, whatever the first one has.
Json entry_from_topology(const NodeRecord& node, const HostTopology& like) {
    Json only{{"memory", memory_of(node)}, {"gpu_type", node.gres.gpu_type}};
    if (like.share.cpus)
        only["cpus"] = like.share.cpus->text();
    if (like.share.gpus)
        only["gpus"] = like.share.gpus->text();
    return {{"xml", like.xml}, {"only", only}, {"properties", node.features}};
}

/// A cgroup may have hidden from hwloc whatever the job does not hold.
bool is_whole(const HostTopology& host, const NodeRecord& node) {
    Resource held = node_from_xml(host.xml);
    keep_only(host.share, held);
    return std::ssize(all_of_type(held, "core")) == node.cores &&
           std::ssize(all_of_type(held, "gpu")) >= node.gres.count("gpu");
}

} // namespace

std::string offer_of(std::span<const NodeRecord> nodes, std::span<const HostTopology> held,
                     std::span<const NetworkLink> network) {
    std::map<std::string_view, const HostTopology*> by_name;
    for (const HostTopology& host : held)
        by_name.emplace(host.host, &host);

    struct Alike {
        std::vector<std::string_view> names;
        Json from_topology;
    };
    std::map<Json, Alike> kinds;
    std::vector<std::string> names;
    for (const NodeRecord& node : nodes) {
        names.push_back(node.name);
        Alike& alike = kinds[entry_from_slurm(node)];
        alike.names.emplace_back(node.name);
        if (const auto own = by_name.find(node.name);
            alike.from_topology.is_null() && own != by_name.end() && is_whole(*own->second, node))
            alike.from_topology = entry_from_topology(node, *own->second);
    }

    Json file{{"version", 1}};
    for (const auto& [from_slurm, alike] : kinds) {
        const Json& entry = alike.from_topology.is_null() ? from_slurm : alike.from_topology;
        file["nodes"].emplace_back(entry)["hosts"] = fold_hostlist(alike.names);
    }
    if (!network.empty())
        file["links"] = links_entry(names, network);
    return json_text(file);
}

NodeRecord node_like(const HostTopology& host) {
    Resource whole = node_from_xml(host.xml);
    NodeRecord node{.all_cores = std::ssize(all_of_type(whole, "core"))};
    node.cores = node.cpus = node.all_cores;
    for (const Resource* pool : all_of_type(whole, "memory"))
        node.memory_mib += pool->size / mebibyte;
    keep_only(host.share, whole);
    node.features = host.properties;
    node.gres = {{{"gpu", std::ssize(all_of_type(whole, "gpu"))}}, host.share.gpu_type};
    return node;
}

} // namespace allot::batch::slurm
