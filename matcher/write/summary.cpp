#include "matcher/write/summary.hpp"

#include "matcher/write/match_tree.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

namespace allot {
namespace {

using Holds = std::span<const Hold>;

/// Finds the share of an earlier host that has the same layout and the same holds. It looks only
/// a short way back, which is where the like hosts of a wide job are.
class RecentShares {
public:
    std::optional<std::uint32_t> find(LayoutId layout, Holds holds) const {
        for (const Entry& entry : entries_)
            if (entry.layout == layout && have_same_parts(entry.holds, holds))
                return entry.share;
        return std::nullopt;
    }

    void add(LayoutId layout, Holds holds, std::uint32_t share) {
        entries_[share % entries_.size()] = {layout, holds, share};
    }

private:
    struct Entry {
        LayoutId layout = 0;
        Holds holds;
        std::uint32_t share = 0;
    };
    std::array<Entry, 8> entries_;
};

void add_outside(std::vector<Summary::Outside>& outside, const Cluster& cluster, const Hold& hold) {
    if (hold.use == Use::drawn) {
        outside.push_back({{hold.location, hold.begin}, hold.amount});
    } else if (hold.use == Use::whole) {
        const std::vector<Part>& parts = cluster.layout_of(hold.location).parts;
        for (PartId top = hold.begin; top < hold.end; top = parts[top].end)
            for (PartId id = top; id < parts[top].end; ++id)
                if (!parts[id].down && (id == top || parts[id].size > 0))
                    outside.push_back({{hold.location, id}, parts[id].size});
    }
}

std::int64_t count_slots(const Placement& placement) {
    const std::vector<bool> groups_others = has_slot_below(placement);
    std::int64_t slots = 0;
    for (MatchId id = 0; id < placement.matches.size(); ++id)
        if (placement.matches[id].use == Use::slot && !groups_others[id])
            ++slots;
    return slots;
}

/// Sorts, and adds up what several requests drew from one pool.
void merge_outside(std::vector<Summary::Outside>& outside) {
    std::ranges::sort(outside, {}, &Summary::Outside::vertex);
    std::size_t kept = 0;
    for (const Summary::Outside& entry : outside)
        if (kept > 0 && outside[kept - 1].vertex == entry.vertex)
            outside[kept - 1].amount += entry.amount;
        else
            outside[kept++] = entry;
    outside.resize(kept);
}

/// The holds at the front that are of one location.
Holds first_stretch(Holds holds) {
    std::size_t size = 1;
    while (size < holds.size() && holds[size].location == holds[0].location)
        ++size;
    return holds.first(size);
}

/// A location's holds mostly come together, so it sorts stretches of them, each as one number.
std::vector<Hold> sorted_by_location(Holds holds) {
    std::vector<std::uint64_t> stretches;
    stretches.reserve(holds.size());
    for (std::size_t at = 0; at < holds.size(); at += first_stretch(holds.subspan(at)).size())
        stretches.push_back(std::uint64_t{holds[at].location} << 32 | at);
    std::ranges::stable_sort(stretches); // a merge sort, for they come as a few ascending runs

    std::vector<Hold> sorted;
    sorted.reserve(holds.size());
    for (const std::uint64_t stretch : stretches)
        for (const Hold& hold : first_stretch(holds.subspan(static_cast<std::uint32_t>(stretch))))
            sorted.push_back(hold);
    return sorted;
}

} // namespace

Summary summary_of(const Cluster& cluster, const Placement& placement, Holds holds) {
    std::vector<Hold> sorted;
    if (!std::ranges::is_sorted(holds, {}, &Hold::location))
        holds = sorted = sorted_by_location(holds);

    const PartCounter counter(cluster, Cpusets::skip);
    RecentShares recent;
    Summary summary{.slots = count_slots(placement)};
    summary.hosts.reserve(std::min(holds.size(), cluster.hosts().size()));
    while (!holds.empty()) {
        const Holds here = first_stretch(holds);
        holds = holds.subspan(here.size());
        const LocationId location = here[0].location;
        const Kind& kind = cluster.kind_of(location);
        if (kind.down)
            continue;
        if (!kind.host) {
            for (const Hold& hold : here)
                add_outside(summary.outside, cluster, hold);
            continue;
        }
        std::optional<std::uint32_t> share = recent.find(kind.layout, here);
        if (!share) {
            share = summary.shares.size();
            recent.add(kind.layout, here, *share);
            summary.shares.push_back(counter.count(here));
        }
        const bool whole = here[0].begin == 0 && here[0].use == Use::whole;
        summary.hosts.push_back({cluster.location(location).rank, location, *share, whole});
    }
    if (!std::ranges::is_sorted(summary.hosts, {}, &Summary::Host::rank))
        std::ranges::sort(summary.hosts, {}, &Summary::Host::rank);
    merge_outside(summary.outside);
    return summary;
}

} // namespace allot
