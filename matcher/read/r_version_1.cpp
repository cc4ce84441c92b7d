#include "matcher/read/r_version_1.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/read/formats.hpp"
#include "matcher/read/hardware.hpp"

#include <limits>
#include <map>

namespace allot {
namespace {

/// The ids in an id set that may have at most `limit`.
std::vector<std::int64_t> ids_in(const Value& value, std::size_t limit) {
    const IdSet set = value.parsed_by(IdSet::parse);
    if (static_cast<std::size_t>(set.size()) > limit)
        value.refuse(fmt::format("names {} ids, but there can be only {}", set.size(), limit));
    std::vector<std::int64_t> ids;
    for (const IdSet::Range& range : set.ranges())
        for (std::int64_t id = range.first; id <= range.last; ++id)
            ids.push_back(id);
    return ids;
}

std::map<std::int64_t, RankedHost> read_ranks(const Value& execution, std::size_t hosts) {
    std::map<std::int64_t, RankedHost> ranks;
    std::size_t index = 0;
    for (const Value entry : execution.at("R_lite").items()) {
        for (const std::int64_t rank : ids_in(entry.at("rank"), hosts - ranks.size()))
            if (!ranks.emplace(rank, RankedHost{{.type = "node", .rank = rank}, entry, index})
                     .second)
                entry.refuse(fmt::format("rank {} is in an earlier entry too", rank));
        ++index;
    }
    if (ranks.size() != hosts)
        execution.at("nodelist").refuse(fmt::format("{} hosts for {} ranks", hosts, ranks.size()));

    if (const std::optional<Value> properties = execution.find("properties"))
        for (const Value property : properties->members())
            for (const std::int64_t id : ids_in(property, hosts)) {
                const auto rank = ranks.find(id);
                if (rank == ranks.end())
                    property.refuse(fmt::format("R_lite has no rank {}", id));
                rank->second.host.properties.emplace_back(property.key());
            }
    return ranks;
}

} // namespace

std::vector<RankedHost> hosts_of_r(const Value& execution) {
    std::vector<std::string> names = read_names(execution.at("nodelist"));
    std::vector<RankedHost> hosts;
    for (auto& [rank, ranked] : read_ranks(execution, names.size())) {
        ranked.host.name = std::move(names[hosts.size()]);
        ranked.host.id = trailing_number(ranked.host.name);
        hosts.push_back(std::move(ranked));
    }
    return hosts;
}

std::vector<Resource> parts_of_r(const Value& entry) {
    std::vector<Resource> parts;
    for (const Value children : entry.at("children").members())
        for (const std::int64_t id : ids_in(children, max_location_parts - parts.size()))
            parts.push_back({std::string(children.key()), id});
    return parts;
}

double expiration_of_r(const Value& execution) {
    const std::optional<Value> end = execution.find("expiration");
    return end && end->number() > 0 ? end->number() : std::numeric_limits<double>::infinity();
}

Description read_r_version_1(const Value& root, const std::string& origin) {
    root.at("version").integer(1, 1);
    const Value execution = root.at("execution");
    ClusterBuilder builder;
    const ClusterBuilder::Handle cluster = builder.add({.type = "cluster", .id = 0});
    std::map<std::size_t, ClusterBuilder::Handle> first_of_entry;
    for (RankedHost& ranked : hosts_of_r(execution)) {
        Resource node = std::move(ranked.host);
        if (!first_of_entry.contains(ranked.entry_index))
            node.contents = parts_of_r(ranked.entry);
        const auto host = ranked.entry.placing_errors([&] { return builder.add(cluster, node); });
        builder.share_parts(host,
                            first_of_entry.try_emplace(ranked.entry_index, host).first->second);
    }
    return {.cluster = within(origin, [&] { return builder.build(); }),
            .expiration = expiration_of_r(execution)};
}

} // namespace allot
