#include "tools/cli/show/gpu_bundles.hpp"

#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace allot::cli {
namespace {

using GpuPair = std::pair<std::int64_t, std::int64_t>;

/// Takes from `pairs` its first, or all those among as many GPUs as can be added to it one by one.
std::vector<std::int64_t> take_clique(std::set<GpuPair>& pairs) {
    std::vector<std::int64_t> gpus{pairs.begin()->first};
    for (const auto& [first, candidate] : pairs) {
        const auto is_linked = [&, other = candidate](auto gpu) {
            return pairs.contains({gpu, other});
        };
        if (first == gpus.front() && std::ranges::all_of(gpus, is_linked))
            gpus.push_back(candidate);
    }
    for (const std::int64_t a : gpus)
        for (const std::int64_t b : gpus)
            pairs.erase({a, b});
    return gpus;
}

} // namespace

std::string GpuBundle::names() const {
    return gpus.size() == 1 ? "gpu" + gpus.text() : fmt::format("gpu[{}]", gpus.text());
}

std::string GpuBundle::strength() const {
    return bandwidth > 0 ? format_bandwidth(bandwidth) : counted(count, "connection");
}

std::vector<GpuBundle> gpu_bundles_of(const Layout& layout) {
    std::map<GpuPair, GpuBundle> sums;
    for (const GpuLink& link : layout.gpu_links) {
        sums[{link.a, link.b}].bandwidth += link.bandwidth;
        sums[{link.a, link.b}].count += link.count;
    }
    struct Alike {
        std::map<std::int64_t, IdSet> by_switch;
        std::set<GpuPair> direct;
    };
    std::map<std::pair<Amount, Amount>, Alike, std::greater<>> by_strength;
    for (const auto& [ends, sum] : sums) {
        Alike& alike = by_strength[{sum.bandwidth, sum.bandwidth > 0 ? 0 : sum.count}];
        if (ends.first >= 0)
            alike.direct.insert(ends);
        else if (ends.second >= 0)
            alike.by_switch[-1 - ends.first].add(ends.second);
    }

    std::vector<GpuBundle> bundles;
    for (auto& [strength, alike] : by_strength) {
        for (const auto& [number, gpus] : alike.by_switch)
            bundles.push_back({gpus, number, strength.first, strength.second});
        while (!alike.direct.empty()) {
            bundles.push_back({{}, std::nullopt, strength.first, strength.second});
            for (const std::int64_t gpu : take_clique(alike.direct))
                bundles.back().gpus.add(gpu);
        }
    }
    return bundles;
}

} // namespace allot::cli
