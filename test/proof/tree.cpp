#include "test/proof/tree.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace allot::proof {
namespace {

std::string jgf_properties(const Spot& spot) {
    std::string text;
    for (const std::string& property : spot.properties) {
        const std::size_t equals = property.find('=');
        text += fmt::format(R"({}"{}":"{}")", text.empty() ? "" : ",", property.substr(0, equals),
                            equals == std::string::npos ? "" : property.substr(equals + 1));
    }
    return text;
}

} // namespace

std::int64_t scale_of(const std::string& unit) {
    if (unit == "MB" || unit == "MiB")
        return std::int64_t{1024} * 1024;
    if (unit == "GB" || unit == "GiB")
        return std::int64_t{1024} * 1024 * 1024;
    return 1;
}

std::vector<int> members(const Set& set) {
    std::vector<int> found;
    for (std::size_t at = set._Find_first(); at < set.size(); at = set._Find_next(at))
        found.push_back(static_cast<int>(at));
    return found;
}

Tree::Tree(std::vector<Spot> spots) : spots_(std::move(spots)), below_(spots_.size() + 1) {
    for (int vertex = size() - 1; vertex >= 0; --vertex) {
        below_[spots_[vertex].parent + 1] |= subtree(vertex);
        hosts_[vertex] = spots_[vertex].is_host();
        up_.set(vertex);
        if (spots_[vertex].down)
            up_ &= ~subtree(vertex);
    }
}

Set Tree::of_type(const std::string& type) const {
    Set found;
    for (int vertex = 0; vertex < size(); ++vertex)
        if (spots_[vertex].type == type)
            found.set(vertex);
    return found;
}

int Tree::location_of(int vertex) const {
    while (vertex != 0 && (subtree(vertex) & hosts_).none())
        vertex = spots_[vertex].parent;
    return vertex;
}

std::string Tree::path(int vertex) const {
    return vertex == outside ? "" : path(spots_[vertex].parent) + "/" + spots_[vertex].name;
}

bool Tree::has_gpu_links() const {
    return std::ranges::any_of(
        spots_, [](const Spot& spot) { return spot.type == "gpu" && !spot.links.empty(); });
}

bool Tree::has_links_or_feeds() const {
    return std::ranges::any_of(spots_,
                               [](const Spot& spot) { return !spot.links.empty() || spot.feeds; });
}

Tree Tree::without(int vertex) const {
    std::vector<Spot> kept;
    std::vector<int> moved_to(spots_.size());
    for (const int other : members(below(outside) & ~subtree(vertex))) {
        moved_to[other] = static_cast<int>(kept.size());
        kept.push_back(spots_[other]);
        if (other != 0)
            kept.back().parent = moved_to[spots_[other].parent];
    }
    return Tree(std::move(kept));
}

std::string Tree::jgf() const {
    std::string nodes;
    std::string edges;
    for (int vertex = 0; vertex < size(); ++vertex) {
        const Spot& spot = spots_[vertex];
        nodes += fmt::format(
            R"({}{{"id":"{}","metadata":{{"type":"{}","name":"{}","id":{},"rank":{},"unit":"{}",)"
            R"("size":{},"status":{},"properties":{{{}}},"paths":{{"containment":"{}"}}}}}})",
            vertex == 0 ? "\n" : ",\n", vertex, spot.type, spot.name, spot.id,
            spots_[location_of(vertex)].rank, spot.unit, spot.size, spot.down ? 1 : 0,
            jgf_properties(spot), path(vertex));
        if (vertex != 0)
            edges += fmt::format(R"({}{{"source":"{}","target":"{}"}})", vertex == 1 ? "" : ",",
                                 spot.parent, vertex);
    }
    return fmt::format("{{\"graph\":{{\"nodes\":[{}],\n\"edges\":[{}]}}}}\n", nodes, edges);
}

std::string Tree::outline() const {
    std::string text;
    for (int vertex = 0; vertex < size(); ++vertex) {
        const Spot& spot = spots_[vertex];
        const auto depth = std::ranges::count(path(vertex), '/');
        text += "#" + std::string(2 * depth, ' ') + spot.name;
        if (spot.is_host())
            text += fmt::format(" rank {}", spot.rank);
        if (!spot.unit.empty())
            text += fmt::format(" {} {}", spot.size, spot.unit);
        for (const std::string& property : spot.properties)
            text += " " + property;
        for (const Link& link : spot.links)
            text += fmt::format(" {}-{}:{}", link.from, link.to, link.bandwidth);
        if (spot.feeds)
            text += fmt::format(" feeds {}", fmt::join(*spot.feeds, ","));
        text += spot.down ? " DOWN\n" : "\n";
    }
    return text;
}

} // namespace allot::proof
