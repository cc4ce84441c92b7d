#include "matcher/write/tally.hpp"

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
        const auto same_parts = [](const Hold& a, const Hold& b) {
            return a.begin == b.begin && a.end == b.end && a.use == b.use && a.amount == b.amount;
        };
        for (const Entry& entry : entries_)
            if (entry.layout == layout && std::ranges::equal(entry.holds, holds, same_parts))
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

void add_outside(std::vector<OutsideHolding>& outside, const Cluster& cluster, const Hold& hold) {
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

void add_once(std::vector<PartId>& sorted, PartId part) {
    if (const auto at = std::ranges::lower_bound(sorted, part); at == sorted.end() || *at != part)
        sorted.insert(at, part);
}

void add_share(Resources& resources, GpuShare more) {
    resources.gpus.add(more.gpu);
    const auto at = std::ranges::lower_bound(resources.gpu_shares, more.gpu, {}, &GpuShare::gpu);
    if (at != resources.gpu_shares.end() && at->gpu == more.gpu)
        at->share += more.share;
    else
        resources.gpu_shares.insert(at, more);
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
void merge_outside(std::vector<OutsideHolding>& outside) {
    std::ranges::sort(outside, {}, &OutsideHolding::vertex);
    std::size_t kept = 0;
    for (const OutsideHolding& holding : outside)
        if (kept > 0 && outside[kept - 1].vertex == holding.vertex)
            outside[kept - 1].amount += holding.amount;
        else
            outside[kept++] = holding;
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

void PartCounter::add(Resources& resources, const Hold& hold) const {
    const std::vector<Part>& parts = cluster_.layout_of(hold.location).parts;
    const Part& first = parts[hold.begin];
    if (hold.use == Use::shared) {
        if (first.type == nic_)
            add_once(resources.nics, hold.begin);
    } else if (hold.use == Use::drawn && first.type == known_.gpu && first.size == 0) {
        add_share(resources, {first.id, hold.amount});
    } else if (hold.use == Use::drawn) {
        if (parts[first.parent].type == nic_)
            add_once(resources.nics, first.parent);
        add_amount(resources, parts[hold.begin].type, hold.amount);
        if (!has_field(parts[hold.begin].type))
            resources.others.push_back({hold.begin, hold.amount});
    } else if (hold.use == Use::whole) {
        for (PartId top = hold.begin; top < hold.end; top = parts[top].end) {
            add_whole(resources, parts, top);
            if (top != 0 && !has_field(parts[top].type))
                resources.others.push_back({top, parts[top].size});
        }
    }
}

void PartCounter::add_whole(Resources& resources, const std::vector<Part>& parts,
                            PartId top) const {
    for (PartId id = top; id < parts[top].end; ++id) {
        const Part& part = parts[id];
        if (part.down)
            continue;
        if (part.type == known_.core) {
            resources.cores.add(part.id);
            if (cpusets_ == Cpusets::gather)
                add_place(resources, parts, id);
        } else if (part.type == known_.hwthread) {
            resources.threads.add(part.id);
            const Part& parent = parts[part.parent];
            if (id == top || parent.type != known_.core) {
                resources.by_thread = true;
                add_place(resources, parts, id);
                if (parent.type == known_.core)
                    resources.split_cores.add(parent.id);
            }
        } else if (part.type == known_.gpu) {
            resources.gpus.add(part.id);
        } else if (part.type == nic_) {
            add_once(resources.nics, id);
        } else {
            add_amount(resources, part.type, part.size);
        }
    }
}

void PartCounter::add_place(Resources& resources, const std::vector<Part>& parts,
                            PartId cpu) const {
    resources.cpuset.add(parts[cpu].cpuset);
    while (cpu != 0 && parts[cpu].type != known_.numa)
        cpu = parts[cpu].parent;
    if (cpu != 0 && parts[cpu].id >= 0 && cpusets_ == Cpusets::gather)
        resources.numa.add(parts[cpu].id);
}

void PartCounter::add_amount(Resources& resources, TypeId type, Amount amount) const {
    if (type == known_.memory)
        resources.memory += amount;
    else if (type == known_.ssd)
        resources.storage += amount;
}

bool PartCounter::has_field(TypeId type) const {
    return type == known_.core || type == known_.hwthread || type == known_.gpu ||
           type == known_.memory || type == known_.ssd;
}

Tally tally_of(const Cluster& cluster, const Placement& placement, Holds holds, Cpusets cpusets) {
    std::vector<Hold> sorted;
    if (!std::ranges::is_sorted(holds, {}, &Hold::location))
        holds = sorted = sorted_by_location(holds);

    const PartCounter counter(cluster, cpusets);
    RecentShares recent;
    Tally tally{.slots = count_slots(placement)};
    tally.hosts.reserve(std::min(holds.size(), cluster.hosts().size()));
    while (!holds.empty()) {
        const Holds here = first_stretch(holds);
        holds = holds.subspan(here.size());
        const LocationId location = here[0].location;
        const Kind& kind = cluster.kind_of(location);
        if (kind.down)
            continue;
        if (!kind.host) {
            for (const Hold& hold : here)
                add_outside(tally.outside, cluster, hold);
            continue;
        }
        std::optional<std::uint32_t> share = recent.find(kind.layout, here);
        if (!share) {
            share = tally.shares.size();
            recent.add(kind.layout, here, *share);
            Resources& resources = tally.shares.emplace_back();
            for (const Hold& hold : here)
                counter.add(resources, hold);
        }
        const bool whole = here[0].begin == 0 && here[0].use == Use::whole;
        tally.hosts.push_back({cluster.location(location).rank, location, *share, whole});
    }
    if (!std::ranges::is_sorted(tally.hosts, {}, &Tally::Host::rank))
        std::ranges::sort(tally.hosts, {}, &Tally::Host::rank);
    merge_outside(tally.outside);
    return tally;
}

} // namespace allot
