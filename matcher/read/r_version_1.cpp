// Flux RFC 20.

#include "matcher/graph/builder.hpp"
#include "matcher/read/equipment.hpp"
#include "matcher/read/formats.hpp"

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

struct Rank {
    Value entry; ///< of R_lite
    std::size_t entry_index = 0;
    Properties properties;
};

std::map<std::int64_t, Rank> read_ranks(const Value& execution, std::size_t hosts) {
    std::map<std::int64_t, Rank> ranks;
    std::size_t index = 0;
    for (const Value entry : execution.at("R_lite").items()) {
        for (const std::int64_t rank : ids_in(entry.at("rank"), hosts - ranks.size()))
            if (!ranks.emplace(rank, Rank{entry, index}).second)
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
                rank->second.properties.emplace_back(property.key());
            }
    return ranks;
}

} // namespace

Description read_r_version_1(const Value& root, const std::string& origin) {
    root.at("version").integer(1, 1);
    const Value execution = root.at("execution");
    const std::vector<std::string> names = read_names(execution.at("nodelist"));

    ClusterBuilder builder;
    const ClusterBuilder::Handle cluster = builder.add({.type = "cluster", .id = 0});
    std::map<std::size_t, ClusterBuilder::Handle> first_of_entry;
    auto name = names.begin();
    for (const auto& numbered : read_ranks(execution, names.size())) {
        const Rank& rank = numbered.second;
        Resource node{"node", trailing_number(*name), *name, numbered.first, rank.properties};
        ++name;
        if (!first_of_entry.contains(rank.entry_index))
            for (const Value children : rank.entry.at("children").members())
                for (const std::int64_t id :
                     ids_in(children, max_location_parts - node.contents.size()))
                    node.add({std::string(children.key()), id});
        const auto host = rank.entry.placing_errors([&] { return builder.add(cluster, node); });
        builder.share_parts(host, first_of_entry.try_emplace(rank.entry_index, host).first->second);
    }
    Description description{within(origin, [&] { return builder.build(); })};
    if (const std::optional<Value> end = execution.find("expiration"); end && end->number() > 0)
        description.expiration = end->number();
    return description;
}

} // namespace allot
