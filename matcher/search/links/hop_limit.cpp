#include "matcher/search/links/hop_limit.hpp"

#include "matcher/graph/network.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::matching {
namespace {

/// Of switches, and of leaf groups: the search keeps a bit for each pair.
constexpr std::size_t most_network_vertices = 16'384;
constexpr Amount longest_route = 64;

} // namespace

HopLimit::HopLimit(const Cluster& cluster) : cluster_(cluster) {}
HopLimit::~HopLimit() = default;

void HopLimit::set(std::optional<Amount> hops) {
    hops_ = hops;
    cliques_ = nullptr;
    if (!hops)
        return;
    const std::span<const Amount> known = distances();
    if (is_too_large_)
        throw InputError(fmt::format("hops are counted only in a network of at most {} switches "
                                     "and leaf groups each, with routes of at most {} hops",
                                     most_network_vertices, longest_route));
    const auto above = std::ranges::upper_bound(known, *hops);
    const Amount distance = above == known.begin() ? 0 : *std::prev(above);
    const Cliques& cliques =
        by_distance_.try_emplace(distance, cluster_, *network_, distance).first->second;
    cliques_ = cliques.is_clique(0) ? nullptr : &cliques;
}

std::span<const Amount> HopLimit::distances() {
    if (!network_)
        survey();
    return distances_;
}

void HopLimit::survey() {
    network_ = std::make_unique<const Network>(cluster_);
    is_too_large_ = std::max(network_->switches(), network_->groups()) > most_network_vertices;
    if (is_too_large_)
        return;
    std::size_t pairs_before = 0;
    network_->widen([&](Amount hops, const Network::Reach& reach) {
        std::size_t pairs = 0;
        for (const auto& near : reach)
            pairs += near.count();
        if (std::exchange(pairs_before, pairs) < pairs || hops == 1)
            distances_.push_back(hops);
        is_too_large_ = hops > longest_route;
        return !is_too_large_;
    });
    if (is_too_large_)
        distances_.clear();
}

} // namespace allot::matching
