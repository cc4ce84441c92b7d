#include "matcher/state/occupancy.hpp"

#include <algorithm>
#include <utility>

namespace allot {
namespace {

std::uint64_t key_of(LocationId location, PartId part) {
    return std::uint64_t{location} << 32 | part;
}

bool is_free(LoadView load, const Hold& hold) {
    if (hold.use == Use::whole)
        return !bits::any(load.used(), hold.begin, hold.end);
    return hold.use == Use::drawn ? load.left(hold.begin) >= hold.amount
                                  : !load.is_held(hold.begin);
}

void apply(Load load, const Hold& hold) {
    if (hold.use == Use::whole)
        load.hold(hold.begin, hold.end);
    else if (hold.use == Use::drawn)
        load.draw(hold.begin, hold.amount);
    else
        load.use(hold.begin);
}

/// Appends the holds that together keep others from what is free of `wanted`.
void add_free_part(LoadView load, const Hold& wanted, std::vector<Hold>& holds) {
    const bool whole = wanted.use == Use::whole;
    for (PartId part = wanted.begin; part < (whole ? wanted.end : wanted.begin + 1);) {
        const LayoutTables::PartInfo& info = load.tables().parts[part];
        const bool takes_subtree = whole && !load.is_used(part);
        if (takes_subtree) {
            holds.push_back({wanted.location, part, info.end, Use::whole});
        } else if ((load.tables().pool_types & set_of(info.type)) != 0 ||
                   (info.size > 0 && wanted.use != Use::shared)) {
            if (const Amount amount = std::min(load.left(part), whole ? plenty : wanted.amount))
                holds.push_back({wanted.location, part, info.end, Use::drawn, amount});
        } else if (!load.is_held(part)) {
            holds.push_back({wanted.location, part, info.end, Use::shared});
        }
        part = takes_subtree || load.is_held(part) ? info.end : part + 1;
    }
}

} // namespace

Occupancy::Occupancy(std::shared_ptr<const Cluster> cluster)
    : cluster_index_(std::make_shared<ClusterIndex>(std::move(cluster))), classes_(cluster_index_) {
    const std::size_t locations = cluster_index_->cluster().locations().size();
    std::uint32_t largest_load = 0;
    for (KindId kind = 0; kind < cluster_index_->cluster().kinds().size(); ++kind)
        largest_load = std::max(largest_load, cluster_index_->tables_of_kind(kind).load_size());
    words_.resize(largest_load);
    load_at_.resize(locations);
    drained_.resize(locations);
    stale_.resize(locations);
    for (LocationId location = locations; location-- > 0;)
        classes_.update(location, load(location), false);
}

Occupancy::Occupancy(const Occupancy& other, std::shared_ptr<const Cluster> cluster)
    : Occupancy(std::move(cluster)) {
    sharers_ = other.sharers_;
    for (LocationId location = 0; location < other.drained_.size(); ++location) {
        if (!other.is_unused({location, 0})) {
            edit(location);
            std::ranges::copy(other.load(location).words(), &words_[load_at_[location]]);
        }
        if (other.drained_[location])
            set_drained(location, true);
    }
    refile_stale();
}

void Occupancy::set_load(LocationId location, std::span<const Hold> holds) {
    const LayoutTables& tables = cluster_index_->tables(location);
    new_load_.assign(tables.load_size(), 0);
    for (const Hold& hold : holds)
        apply(Load(tables, new_load_.data()), hold);
    if (std::ranges::equal(new_load_, load(location).words()))
        return;
    edit(location);
    std::ranges::copy(new_load_, &words_[load_at_[location]]);
}

bool Occupancy::can_take(std::span<const Hold> holds) const {
    std::unordered_map<LocationId, std::vector<bits::Word>> trial;
    return std::ranges::all_of(holds, [&](const Hold& hold) {
        const auto words = load(hold.location).words();
        auto& copy = trial.try_emplace(hold.location, words.begin(), words.end()).first->second;
        const Load tried(cluster_index_->tables(hold.location), copy.data());
        if (!is_free(tried, hold))
            return false;
        apply(tried, hold);
        return true;
    });
}

void Occupancy::take(std::span<const Hold> holds) {
    for (const Hold& hold : holds)
        take(hold);
    refile_stale();
}

void Occupancy::give_back(std::span<const Hold> holds) {
    for (const Hold& hold : holds)
        give_back(hold);
    refile_stale();
}

std::vector<Hold> Occupancy::take_free_part(std::span<const Hold> wanted) {
    std::vector<Hold> taken;
    for (const Hold& hold : wanted) {
        const std::size_t first = taken.size();
        add_free_part(load(hold.location), hold, taken);
        for (const Hold& piece : std::span(taken).subspan(first))
            take(piece);
    }
    refile_stale();
    return taken;
}

void Occupancy::set_drained(LocationId host, bool drained) {
    drained_[host] = drained;
    mark(host, Stale::all);
    refile_stale();
}

void Occupancy::take(const Hold& hold) {
    apply(edit(hold.location), hold);
    if (hold.use == Use::shared)
        ++sharers_[key_of(hold.location, hold.begin)];
}

void Occupancy::give_back(const Hold& hold) {
    Load location = edit(hold.location);
    const auto is_shared = [&](PartId part) {
        return sharers_.contains(key_of(hold.location, part)) ||
               (location.tables().parts[part].size > 0 && location.drawn(part) > 0);
    };
    if (hold.use == Use::whole) {
        location.let_go(hold.begin, hold.end);
        location.relax(location.tables().parts[hold.begin].parent, is_shared);
    } else if (hold.use == Use::drawn) {
        location.refill(hold.begin, hold.amount);
        if (location.drawn(hold.begin) == 0)
            location.relax(hold.begin, is_shared);
    } else if (const auto key = key_of(hold.location, hold.begin); --sharers_.at(key) == 0) {
        sharers_.erase(key);
        location.relax(hold.begin, is_shared);
    }
}

Load Occupancy::edit(LocationId location) {
    const LayoutTables& tables = cluster_index_->tables(location);
    if (load_at_[location] == 0) {
        load_at_[location] = words_.size();
        words_.resize(words_.size() + tables.load_size());
    }
    if (stale_[location] != Stale::all)
        mark(location, Stale::all);
    return {tables, &words_[load_at_[location]]};
}

void Occupancy::mark(LocationId location, Stale stale) {
    if (stale_[location] == Stale::no)
        (cluster_index_->has_locations_inside(location) ? stale_groups_ : stale_leaves_)
            .push_back(location);
    stale_[location] = std::max(stale_[location], stale);
}

void Occupancy::refile_stale() {
    // A wide job leaves most of its hosts just like the one before.
    LocationId last = no_location;
    for (const LocationId location : stale_leaves_) {
        stale_[location] = Stale::no;
        if (last != no_location && are_twins(location, last)
                ? classes_.move(location, classes_.id_of(last))
                : classes_.update(location, load(location), drained_[location]))
            mark(cluster().location(location).parent, Stale::totals);
        last = location;
    }
    // Parents join the end of the list, so a rack is filed once for all its nodes.
    for (std::size_t next = 0; next < stale_groups_.size(); ++next) { // NOLINT: it grows
        const LocationId location = stale_groups_[next];
        if (std::exchange(stale_[location], Stale::no) == Stale::all
                ? classes_.update(location, load(location), drained_[location])
                : classes_.update_totals(location, load(location)))
            mark(cluster().location(location).parent, Stale::totals);
    }
    stale_leaves_.clear();
    stale_groups_.clear();
}

bool Occupancy::are_twins(LocationId a, LocationId b) const {
    return cluster().location(a).kind == cluster().location(b).kind && drained_[a] == drained_[b] &&
           std::ranges::equal(load(a).words(), load(b).words());
}

} // namespace allot
