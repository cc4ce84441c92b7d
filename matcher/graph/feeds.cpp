#include "matcher/graph/feeds.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace allot {
namespace {

PartId pool_named(const Cluster& cluster, const std::string& name) {
    const std::optional<Vertex> pool = cluster.find_path(cluster.path({}) + "/" + name);
    if (!pool || pool->part == 0 || !cluster.types()[cluster.part(*pool).type].is_pool())
        throw InputError(
            fmt::format("{} feeds hosts, so it must be a pool directly in the root", quote(name)));
    return pool->part;
}

void check_all_feed(const Cluster& cluster, TypeId type,
                    const std::set<std::string_view>& feeding) {
    std::set<std::int64_t> ids;
    for (const Layout& layout : cluster.layouts())
        for (const Part& part : layout.parts) {
            if (part.type != type)
                continue;
            if (&layout != &cluster.layout_of(0) || !feeding.contains(part.name))
                throw InputError(fmt::format("some {} pools feed hosts, so {} must too",
                                             cluster.types()[type].name, quote(part.name)));
            if (part.id < 0 || !ids.insert(part.id).second)
                throw InputError(
                    fmt::format("{} feeds hosts, so it needs an id of its own", quote(part.name)));
        }
}

} // namespace

std::vector<FeedsOfType> feeds_by_type(const Cluster& cluster) {
    std::vector<FeedsOfType> all;
    for (const Feed& feed : cluster.links().feeds) {
        const PartId pool = pool_named(cluster, feed.pool);
        const TypeId type = cluster.part({0, pool}).type;
        auto feeds = std::ranges::find(all, type, &FeedsOfType::type);
        if (feeds == all.end())
            feeds = all.insert(feeds, {type, std::vector<PartId>(cluster.locations().size())});
        for (const std::string& name : feed.hosts) {
            const std::optional<LocationId> host = cluster.find_host(name);
            const PartId other = host ? std::exchange(feeds->pool_of[*host], pool) : 0;
            if (other != 0 && other != pool)
                throw InputError(fmt::format("{} and {} both feed {}; a host draws on only one "
                                             "pool of a type",
                                             cluster.name({0, other}), feed.pool, name));
        }
    }
    return all;
}

void check_feeds(const Cluster& cluster) {
    std::set<std::string_view> feeding;
    for (const Feed& feed : cluster.links().feeds)
        feeding.insert(feed.pool);
    for (const FeedsOfType& feeds : feeds_by_type(cluster))
        check_all_feed(cluster, feeds.type, feeding);
}

} // namespace allot
