#include "matcher/read/gather.hpp"

#include "matcher/graph/switch_links.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace allot {
namespace {

/// An entry of `nodes`, but for its hosts.
OrderedJson entry_of(const std::string& hardware, const HostTopology& host) {
    OrderedJson entry{{"hosts", ""}, {"hardware", hardware}};
    const NodeShare& share = host.share;
    if (share.cpus)
        entry["only"]["cpus"] = share.cpus->text();
    if (share.memory)
        entry["only"]["memory"] = fmt::format("{} MiB", *share.memory / mebibyte);
    if (share.gpus)
        entry["only"]["gpus"] = share.gpus->text();
    if (!share.gpu_type.empty())
        entry["only"]["gpu_type"] = share.gpu_type;
    if (!host.properties.empty())
        entry["properties"] = host.properties;
    return entry;
}

/// Consecutive hosts that one entry describes.
struct Run {
    OrderedJson entry;
    std::vector<std::string_view> hosts;
};

OrderedJson identities_of(const std::vector<GpuIdentity>& gpus, const NodeShare& share) {
    OrderedJson list = OrderedJson::array();
    for (const GpuIdentity& gpu : gpus)
        if (!share.gpus || share.gpus->contains(gpu.gpu))
            list.push_back({{"gpu", gpu.gpu}, {"uuid", gpu.uuid}, {"bus_id", gpu.bus_id}});
    return list;
}

} // namespace

OrderedJson links_entry(std::span<const std::string> hosts, std::span<const NetworkLink> network) {
    const std::set<std::string_view> host_names(hosts.begin(), hosts.end());
    OrderedJson links = OrderedJson::array();
    for (const LinkBundle& bundle : bundles_of(links_above(hosts, network))) {
        if (std::ranges::any_of(bundle.switches,
                                [&](const std::string& name) { return host_names.contains(name); }))
            return OrderedJson::array();
        links.push_back(
            {{"switch", fold_hostlist(bundle.switches)}, {"to", fold_hostlist(bundle.to)}});
    }
    return links;
}

std::string cluster_file_of(std::span<const HostTopology> hosts, double expiration,
                            std::span<const NetworkLink> network) {
    OrderedJson hardware = OrderedJson::object();
    Json gpu_ids; // not ordered, which would take time quadratic in the hosts
    std::vector<Resource> distinct;
    std::vector<Run> runs;
    std::vector<std::string> names;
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
        if (OrderedJson entry = entry_of(name, host); runs.empty() || runs.back().entry != entry)
            runs.push_back({std::move(entry)});
        runs.back().hosts.emplace_back(host.host);
        names.emplace_back(host.host);
    }

    OrderedJson file{{"version", 1}, {"nodes", OrderedJson::array()}};
    for (const Run& run : runs)
        file["nodes"].emplace_back(run.entry)["hosts"] = fold_hostlist(run.hosts);
    if (expiration > 0)
        file["expires"] = expiration;
    if (!network.empty())
        file["links"] = links_entry(names, network);
    if (!gpu_ids.is_null())
        file["gpu_ids"] = gpu_ids;
    file["hardware"] = std::move(hardware);
    std::string text = indented_json_text(file);
    if (parse_cluster(text, "the gathered cluster").hosts().size() != hosts.size())
        throw InputError("a host's name is empty, or reads as a list of hosts");
    return text;
}

} // namespace allot
