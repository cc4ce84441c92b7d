#include "matcher/write/tally.hpp"

#include "matcher/write/match_tree.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace allot {
namespace {

constexpr TypeId absent_type = max_types;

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
        const Vertex pool{hold.site, hold.begin};
        if (outside.empty() || outside.back().vertex != pool)
            outside.push_back({pool, 0});
        outside.back().amount += hold.amount;
    } else if (hold.use == Use::whole) {
        const std::vector<Part>& parts = cluster.layout_of(hold.site).parts;
        for (PartId top = hold.begin; top < hold.end; top = parts[top].end)
            for (PartId id = top; id < parts[top].end; ++id)
                if (!parts[id].down && (id == top || parts[id].size > 0))
                    outside.push_back({{hold.site, id}, parts[id].size});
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

/// Most placements come in order already.
template <typename Item, typename Less>
void put_in_order(std::vector<Item>& items, Less less) {
    if (!std::is_sorted(items.begin(), items.end(), less))
        std::stable_sort(items.begin(), items.end(), less);
}

} // namespace

PartCounter::PartCounter(const Cluster& cluster)
    : cluster_(cluster), core_(cluster.find_type("core").value_or(absent_type)),
      thread_(cluster.find_type("hwthread").value_or(absent_type)),
      gpu_(cluster.find_type("gpu").value_or(absent_type)),
      memory_(cluster.find_type("memory").value_or(absent_type)),
      ssd_(cluster.find_type("ssd").value_or(absent_type)) {}

void PartCounter::add(Resources& resources, const Hold& hold) const {
    const std::vector<Part>& parts = cluster_.layout_of(hold.site).parts;
    if (hold.use == Use::drawn) {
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
        if (part.type == core_) {
            resources.cores.add(part.id);
            resources.cpuset.add(part.cpuset);
        } else if (part.type == thread_) {
            resources.threads.add(part.id);
            const Part& parent = parts[part.parent];
            if (id == top || parent.type != core_) {
                resources.by_thread = true;
                resources.cpuset.add(part.cpuset);
                if (parent.type == core_)
                    resources.split_cores.add(parent.id);
            }
        } else if (part.type == gpu_) {
            resources.gpus.add(part.id);
        } else {
            add_amount(resources, part.type, part.size);
        }
    }
}

void PartCounter::add_amount(Resources& resources, TypeId type, Amount amount) const {
    if (type == memory_)
        resources.memory += amount;
    else if (type == ssd_)
        resources.storage += amount;
}

bool PartCounter::has_field(TypeId type) const {
    return type == core_ || type == thread_ || type == gpu_ || type == memory_ || type == ssd_;
}

Tally tally_of(const Cluster& cluster, const Placement& placement) {
    std::vector<Hold> holds = holds_of(cluster, placement);
    put_in_order(holds, [](const Hold& a, const Hold& b) {
        return Vertex{a.site, a.begin} < Vertex{b.site, b.begin};
    });

    const PartCounter counter(cluster);
    RecentShares recent;
    Tally tally{.slots = count_slots(placement)};
    for (auto next = holds.begin(); next != holds.end();) {
        const auto first = next;
        const SiteId site = first->site;
        next = std::find_if(first, holds.end(), [&](const Hold& h) { return h.site != site; });
        const Holds here(first, next);
        const Kind& kind = cluster.kind_of(site);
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
        const bool whole = first->begin == 0 && first->use == Use::whole;
        tally.hosts.push_back({cluster.site(site).rank, site, *share, whole});
    }
    put_in_order(tally.hosts, [](const auto& a, const auto& b) { return a.rank < b.rank; });
    return tally;
}

} // namespace allot
