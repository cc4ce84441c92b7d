#include "matcher/read/gather.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/hostlist.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

namespace allot {
namespace {

using Json = nlohmann::ordered_json;

/// Consecutive hosts that one entry of `nodes` describes.
struct Run {
    std::string hardware;
    NodeShare share;
    std::vector<std::string_view> hosts;
};

Json entry_of(const Run& run) {
    Json entry{{"hosts", fold_hostlist(run.hosts)}, {"hardware", run.hardware}};
    if (run.share.cpus)
        entry["only"]["cpus"] = run.share.cpus->text();
    if (run.share.memory)
        entry["only"]["memory"] = fmt::format("{} MiB", *run.share.memory / mebibyte);
    if (run.share.gpus)
        entry["only"]["gpus"] = run.share.gpus->text();
    return entry;
}

Json identities_of(const std::vector<GpuIdentity>& gpus, const NodeShare& share) {
    Json list = Json::array();
    for (const GpuIdentity& gpu : gpus)
        if (!share.gpus || share.gpus->contains(gpu.gpu))
            list.push_back({{"gpu", gpu.gpu}, {"uuid", gpu.uuid}, {"bus_id", gpu.bus_id}});
    return list;
}

} // namespace

std::string cluster_file_of(std::span<const HostTopology> hosts, double expiration) {
    Json hardware = Json::object();
    nlohmann::json gpu_ids; // not ordered, which would take time quadratic in the hosts
    std::vector<Resource> distinct;
    std::vector<Run> runs;
    for (const HostTopology& host : hosts) {
        Resource node = within(host.host, [&] { return node_from_xml(host.xml); });
        node.name.clear();
        if (const std::vector<GpuIdentity> gpus = std::exchange(node.gpus, {}); !gpus.empty())
            gpu_ids[host.host] = identities_of(gpus, host.share);
        const auto like = std::ranges::find(distinct, node);
        const std::string name = fmt::format("kind{}", like - distinct.begin());
        if (like == distinct.end()) {
            distinct.push_back(std::move(node));
            hardware[name]["xml"] = host.xml;
        }
        if (runs.empty() || runs.back().hardware != name || runs.back().share != host.share)
            runs.push_back({name, host.share});
        runs.back().hosts.emplace_back(host.host);
    }

    Json file{{"version", 1}, {"nodes", Json::array()}};
    for (const Run& run : runs)
        file["nodes"].push_back(entry_of(run));
    if (expiration > 0)
        file["expires"] = expiration;
    if (!gpu_ids.is_null())
        file["gpu_ids"] = gpu_ids;
    file["hardware"] = std::move(hardware);
    std::string text = file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
    if (parse_cluster(text, "the gathered cluster").hosts().size() != hosts.size())
        throw InputError("a host's name is empty, or reads as a list of hosts");
    return text;
}

} // namespace allot
