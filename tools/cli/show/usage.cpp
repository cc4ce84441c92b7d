#include "tools/cli/show/usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace allot::cli {
namespace {

/// What a match holds inside a whole vertex is marked later, and so wins.
void mark_match(const Cluster& cluster, const Match& match, Mark mark,
                std::vector<LocationUsage>& locations) {
    if (match.use != Use::whole && match.use != Use::drawn)
        return;
    LocationUsage& usage = locations[match.location];
    usage.whole.resize(cluster.layout_of(match.location).parts.size());
    if (match.use == Use::drawn) {
        usage.drawn[{match.begin, mark}] += match.amount;
        return;
    }
    std::fill(usage.whole.begin() + match.begin, usage.whole.begin() + match.end, mark);
    if (match.begin == 0)
        for (LocationId location = match.location + 1;
             location < cluster.location(match.location).end; ++location)
            locations[location].whole.assign(cluster.layout_of(location).parts.size(), mark);
}

/// Numbers the copies of slots from 0, by holder and then by where they lie.
void reletter(LocationUsage& usage) {
    std::map<Mark, std::size_t> arrival;
    for (const Mark mark : usage.whole)
        arrival.try_emplace(mark, arrival.size());
    for (const auto& [draw, amount] : usage.drawn)
        arrival.try_emplace(draw.second, arrival.size());
    std::map<std::pair<HolderId, std::size_t>, Mark> in_order;
    for (const auto& [mark, position] : arrival)
        if (mark.holder >= 0)
            in_order[{mark.holder, position}] = mark;
    std::map<Mark, std::uint32_t> letters;
    for (const auto& [position, mark] : in_order)
        letters.try_emplace(mark, letters.size());

    for (Mark& mark : usage.whole)
        if (mark.holder >= 0)
            mark.letter = letters[mark];
    for (const auto& [draw, amount] : std::exchange(usage.drawn, {})) {
        const Mark mark = draw.second;
        usage.drawn[{draw.first, {mark.holder, mark.holder < 0 ? 0 : letters[mark]}}] = amount;
    }
}

/// For each match, the request that it meets, numbered in the jobspec's order.
std::vector<std::size_t> requests_met(const Placement& placement) {
    std::map<std::vector<std::uint32_t>, std::size_t> numbers;
    std::vector<decltype(numbers)::iterator> entries;
    for (const Match& match : placement.matches) {
        std::vector<std::uint32_t> way;
        if (match.parent != top_level)
            way = entries[match.parent]->first;
        way.push_back(match.request);
        entries.push_back(numbers.try_emplace(std::move(way)).first);
    }
    std::size_t next = 0;
    for (auto& [way, number] : numbers)
        number = next++;
    std::vector<std::size_t> requests(entries.size());
    std::ranges::transform(entries, requests.begin(), [](auto entry) { return entry->second; });
    return requests;
}

void mark_slots(const Cluster& cluster, const ShownGrant& grant, ClusterUsage& all) {
    const Placement& placement = grant.placement;
    const std::vector<std::size_t> requests = requests_met(placement);
    std::map<std::size_t, std::string_view> labels;
    for (MatchId id = 0; id < requests.size(); ++id)
        if (placement.matches[id].use == Use::slot)
            labels[requests[id]] = placement.labels[placement.matches[id].label];
    std::map<std::size_t, HolderId> holders;
    for (const auto& [request, label] : labels) {
        holders[request] = static_cast<HolderId>(all.holders.size());
        all.holders.push_back(
            "slot " + (label.empty() ? std::to_string(holders.size()) : std::string(label)));
    }
    const Mark in_no_slot{static_cast<HolderId>(all.holders.size())};
    all.holders.emplace_back(labels.empty() ? title_of(grant) : "outside its slots");

    std::vector<Mark> marks;
    for (MatchId id = 0; id < requests.size(); ++id) {
        const Match& match = placement.matches[id];
        const Mark inherited = match.parent == top_level ? in_no_slot : marks[match.parent];
        marks.push_back(match.use == Use::slot ? Mark{holders[requests[id]], id} : inherited);
        mark_match(cluster, match, marks.back(), all.locations);
    }
    std::ranges::for_each(all.locations, reletter);
}

} // namespace

ClusterUsage usage_of(const Scene& scene, const ShownGrant* focus) {
    const Cluster& cluster = *scene.cluster;
    ClusterUsage all{.locations = std::vector<LocationUsage>(cluster.locations().size())};
    const auto mark_all = [&](const Placement& placement, Mark mark) {
        for (const Match& match : placement.matches)
            mark_match(cluster, match, mark, all.locations);
    };
    for (const LocationId host : scene.drained)
        all.locations[host].drained = true;
    for (const ShownGrant& grant : scene.grants) {
        const auto index = static_cast<std::uint32_t>(all.holders.size());
        if (!focus) {
            all.holders.push_back(title_of(grant));
            mark_all(grant.placement, {static_cast<HolderId>(index), index});
        } else if (&grant != focus) {
            mark_all(grant.placement, {others});
        }
    }
    if (focus)
        mark_slots(cluster, *focus, all);
    return all;
}

std::string title_of(const ShownGrant& grant) {
    return grant.name.empty() ? fmt::format("allocation {}", grant.id)
                              : fmt::format("allocation {} ({})", grant.id, grant.name);
}

} // namespace allot::cli
