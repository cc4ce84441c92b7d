#include "matcher/read/jgf_in_r.hpp"

#include "matcher/read/formats.hpp"
#include "matcher/read/r_version_1.hpp"
#include "matcher/text/hostlist.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/words.hpp"

#include <map>
#include <set>

namespace allot {
namespace {

/// The graph may be far larger than a Document can be, so it is passed over.
std::string execution_only(std::string_view text) {
    const auto is_kept = [](int depth, Json::parse_event_t event, const Json& parsed) {
        return depth != 1 || event != Json::parse_event_t::key || parsed == "execution";
    };
    return json_text(parse_json(text, is_kept));
}

/// Older graphs number cores within their socket, so ids are compared only if some are missing.
std::vector<Resource> lacking_parts(const Cluster& cluster, LocationId host,
                                    std::vector<Resource> listed) {
    std::map<std::string, std::multiset<std::int64_t>> present;
    for (const Part& part : cluster.layout_of(host).parts)
        present[cluster.types()[part.type].name].insert(part.id);
    std::map<std::string, std::size_t> wanted;
    for (const Resource& part : listed)
        ++wanted[part.type];
    std::erase_if(listed, [&](const Resource& part) {
        const std::multiset<std::int64_t>& ids = present[part.type];
        return ids.size() >= wanted[part.type] || ids.contains(part.id);
    });
    return listed;
}

} // namespace

void complete_from_r(std::string_view text, const std::string& origin, ClusterBuilder& builder,
                     const HostHandles& hosts, Description& description) {
    const Document document(execution_only(text), origin);
    const std::optional<Value> execution = document.root().find("execution");
    if (execution)
        description.expiration = expiration_of_r(*execution);
    if (!execution || !execution->find("R_lite"))
        return;

    const Cluster& cluster = description.cluster;
    std::vector<std::string> strays;
    bool has_grown = false;
    for (const RankedHost& ranked : hosts_of_r(*execution)) {
        std::vector<Resource> parts = parts_of_r(ranked.entry);
        within(origin, [&] {
            const std::optional<LocationId> known = cluster.resolve_host(ranked.host.name);
            if (known)
                parts = lacking_parts(cluster, *known, std::move(parts));
            else
                strays.push_back(ranked.host.name);
            const ClusterBuilder::Handle host = known ? hosts.at(cluster.location(*known).name)
                                                      : builder.add(builder.root(), ranked.host);
            for (const Resource& part : parts)
                builder.add(host, part);
        });
        has_grown |= !parts.empty();
    }
    if (!strays.empty())
        description.warnings.push_back(fmt::format(
            "{}: the graph lacks {} of R_lite, which therefore lie directly in the cluster", origin,
            printable(fold_hostlist(strays))));
    if (has_grown || !strays.empty())
        description.cluster = within(origin, [&] { return builder.build(); });
}

} // namespace allot
