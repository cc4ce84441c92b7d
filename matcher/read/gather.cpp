#include "matcher/read/gather.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/read/read.hpp"
#include "matcher/read/topology.hpp"
#include "matcher/text/hostlist.hpp"

#include <nlohmann/json.hpp>

namespace allot {

std::string cluster_file_of(std::span<const HostTopology> hosts) {
    using Json = nlohmann::ordered_json;
    struct Run {
        std::string hardware;
        std::vector<std::string_view> hosts;
    };

    Json hardware = Json::object();
    std::vector<Resource> distinct;
    std::vector<Run> runs;
    for (const HostTopology& host : hosts) {
        Resource node = within(host.host, [&] { return node_from_xml(host.xml); });
        node.name.clear();
        const auto like = std::ranges::find(distinct, node);
        const std::string name = fmt::format("kind{}", like - distinct.begin());
        if (like == distinct.end()) {
            distinct.push_back(std::move(node));
            hardware[name]["xml"] = host.xml;
        }
        if (runs.empty() || runs.back().hardware != name)
            runs.push_back({name});
        runs.back().hosts.emplace_back(host.host);
    }

    Json file{{"version", 1}, {"nodes", Json::array()}, {"hardware", std::move(hardware)}};
    for (const Run& run : runs)
        file["nodes"].push_back({{"hosts", fold_hostlist(run.hosts)}, {"hardware", run.hardware}});
    std::string text = file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
    if (parse_cluster(text, "the gathered cluster").hosts().size() != hosts.size())
        throw InputError("a host's name is empty, or reads as a list of hosts");
    return text;
}

} // namespace allot
