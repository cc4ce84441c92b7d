#include "plugin/query/storage.hpp"

#include "attrs/refusal.hpp"
#include "matcher/text/words.hpp"

#include <optional>
#include <vector>

namespace allot::plugin {
namespace {

/// The storage pools at or below PMIX_STORAGE_ID, which is a path or the name of a node or rack.
std::vector<Vertex> storage_in(const Question& question) {
    const Cluster& cluster = cluster_of(question);
    const std::string id = qualifier(question, PMIX_STORAGE_ID);
    std::optional<Vertex> top = id.empty() ? Vertex{} : cluster.find_path(id);
    if (const std::optional<LocationId> location = cluster.resolve_location(id); location && !top)
        top = {*location, 0};

    std::vector<Vertex> pools;
    if (top) {
        const LocationId end =
            top->part == 0 ? cluster.location(top->location).end : top->location + 1;
        for (LocationId location = top->location; location < end; ++location) {
            const std::vector<Part>& parts = cluster.layout_of(location).parts;
            for (PartId part = top->part; part < parts[top->part].end; ++part)
                if (parts[part].type == cluster.known().ssd && !cluster.is_down({location, part}))
                    pools.push_back({location, part});
        }
    }
    if (pools.empty() && !id.empty())
        throw Refusal(PMIX_ERR_NOT_FOUND, "there is no storage " + quote(id));
    return pools;
}

} // namespace

Info storage_list(const Question& question) {
    std::vector<std::string> paths;
    for (const Vertex pool : storage_in(question))
        paths.push_back(cluster_of(question).path(pool));
    return {question.key, joined(paths, ",")};
}

Info storage_capacity(const Question& question) {
    const bool used = question.key == PMIX_STORAGE_CAPACITY_USED;
    const Occupancy& occupancy = question.scheduler.ledger().occupancy();
    double bytes = 0;
    for (const Vertex pool : storage_in(question))
        bytes += cluster_of(question).part(pool).size - (used ? occupancy.left_in_pool(pool) : 0);
    if (question.key == key_capacity_in_mebibytes)
        return {question.key, static_cast<std::uint64_t>(bytes / mebibyte)};
    return {question.key, bytes};
}

} // namespace allot::plugin
