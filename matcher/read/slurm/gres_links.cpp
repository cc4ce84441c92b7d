#include "matcher/read/slurm/gres_links.hpp"

#include "matcher/text/words.hpp"

#include <algorithm>
#include <map>

namespace allot::slurm {

std::optional<LinkCounts> parse_link_counts(std::string_view text) {
    constexpr Amount most_connections = 1024;
    LinkCounts counts;
    while (!text.empty()) {
        const std::optional<Amount> count = to_integer(take_until(text, ','));
        if (!count || *count < -1 || *count > most_connections)
            return std::nullopt;
        counts.push_back(*count);
    }
    return std::ranges::count(counts, -1) == 1 ? std::optional(counts) : std::nullopt;
}

std::vector<GpuLink> links_of(std::span<const LinkCounts> counts) {
    if (counts.size() > max_linked_gpus)
        return {};
    std::map<std::int64_t, std::int64_t> gpu_at; // by its place on the bus
    for (std::int64_t gpu = 0; gpu < std::ssize(counts); ++gpu)
        if (const LinkCounts& own = counts[gpu]; own.empty())
            gpu_at.emplace(gpu, gpu);
        else
            gpu_at[std::ranges::find(own, -1) - own.begin()] = gpu;

    std::map<std::pair<std::int64_t, std::int64_t>, Amount> connections;
    for (std::int64_t gpu = 0; gpu < std::ssize(counts); ++gpu)
        for (const auto& [place, other] : gpu_at)
            if (place < std::ssize(counts[gpu]) && counts[gpu][place] > 0) {
                Amount& known = connections[std::minmax(gpu, other)];
                known = std::max(known, counts[gpu][place]);
            }
    std::vector<GpuLink> links;
    links.reserve(connections.size());
    for (const auto& [ends, count] : connections)
        links.push_back({ends.first, ends.second, 0, count});
    return links;
}

} // namespace allot::slurm
