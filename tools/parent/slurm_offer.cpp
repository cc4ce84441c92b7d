#include "tools/parent/slurm_offer.hpp"

#include "matcher/text/hostlist.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace allot::parent {
namespace {

using batch::SlurmNode;
using Json = nlohmann::json;

std::string memory_of(const SlurmNode& node) {
    return fmt::format("{} MiB", node.memory_mib);
}

Json entry_from_slurm(const SlurmNode& node) {
    Json entry{{"sockets", node.sockets},
               {"cores", node.sockets * node.cores_per_socket},
               {"threads", node.threads_per_core},
               {"memory", memory_of(node)},
               {"properties", node.features}};
    if (node.gpus > 0)
        entry["gpus"]["count"] = node.gpus;
    if (!node.gpu_model.empty())
        entry["gpus"]["model"] = as_word(node.gpu_model);
    return entry;
}

/// A further job gets all of a node's memory, whatever the first one has.
Json entry_from_topology(const SlurmNode& node, const HostTopology& like) {
    Json only{{"memory", memory_of(node)}, {"gpu_type", node.gpu_model}};
    if (like.share.cpus)
        only["cpus"] = like.share.cpus->text();
    if (like.share.gpus)
        only["gpus"] = like.share.gpus->text();
    return {{"xml", like.xml}, {"only", only}, {"properties", node.features}};
}

/// A cgroup may have hidden from hwloc whatever the job does not hold.
bool is_whole(const HostTopology& host, const SlurmNode& node) {
    Resource held = node_from_xml(host.xml);
    keep_only(host.share, held);
    return std::ssize(all_of_type(held, "core")) == node.sockets * node.cores_per_socket &&
           std::ssize(all_of_type(held, "gpu")) >= node.gpus;
}

} // namespace

std::string offer_of(std::span<const SlurmNode> nodes, std::span<const HostTopology> held) {
    std::map<std::string_view, const HostTopology*> by_name;
    for (const HostTopology& host : held)
        by_name.emplace(host.host, &host);

    struct Alike {
        std::vector<std::string_view> names;
        Json from_topology;
    };
    std::map<Json, Alike> kinds;
    for (const SlurmNode& node : nodes) {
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
    return file.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace allot::parent
