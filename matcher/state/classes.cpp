#include "matcher/state/classes.hpp"

#include <algorithm>
#include <utility>

namespace allot {
namespace {

constexpr ClassId root_class = 0;
/// Where locations start: idle, and with nothing free.
constexpr ClassId unfiled = 1;
/// The root's class is in no bucket, so its id can end a chain.
constexpr ClassId end_of_chain = root_class;
constexpr std::uint32_t no_census = ~0U;

// A rank is leanness, the leading count, idleness and a second count, from the top bit down.
constexpr int count_bits = 22;
constexpr int lead_shift = count_bits + 1;
constexpr int leanness_shift = lead_shift + count_bits;

std::uint64_t clamped(Amount count, int width = count_bits) {
    return std::min(count, (Amount{1} << width) - 1);
}

/// Each entry is a class in its upper half and a count in its lower.
void count_in(std::vector<Amount>& entries, ClassId id, Amount change) {
    const Amount none = Amount{id} << 32;
    auto entry = std::ranges::lower_bound(entries, none);
    if (entry == entries.end() || *entry >> 32 != id)
        entry = entries.insert(entry, none);
    if ((*entry += change) == none)
        entries.erase(entry);
}

} // namespace

ClassIndex::ClassIndex(std::shared_ptr<const ClusterIndex> cluster_index)
    : cluster_index_(std::move(cluster_index)), types_(cluster_index_->linked_gpus + 1),
      classes_(2),
      buckets_(std::bit_ceil(cluster_index_->cluster().locations().size()), end_of_chain),
      partly_used_(cluster_index_->cluster().kinds().size(), {.free = std::vector<Amount>(types_)}),
      free_in_partly_used_(types_) {
    classes_[unfiled].key_.resize(LocationClass::total_at + types_);
    classes_[unfiled].key_[LocationClass::idle_at] = 1;
    for (LocationId location = 0; location < cluster_index_->cluster().locations().size();
         ++location) {
        class_of_.push_back(location == 0 ? root_class : unfiled);
        partly_used_[cluster_index_->cluster().location(location).kind].example = location;
        census_of_.push_back(cluster_index_->has_locations_inside(location) ? censuses_.size()
                                                                            : no_census);
        if (census_of_.back() != no_census)
            censuses_.push_back({std::vector<Amount>(types_)});
    }
}

ClassIndex::List::iterator ClassIndex::skip_fuller(const List& list, List::iterator from,
                                                   Amount least) {
    const std::uint64_t lead = clamped(least) << lead_shift;
    while (from != list.end()) {
        const std::uint64_t floor = (from->rank >> leanness_shift << leanness_shift) | lead;
        if (from->rank >= floor)
            break;
        from = list.lower_bound({floor, 0});
    }
    return from;
}

bool ClassIndex::update(LocationId location, LoadView load, bool drained) {
    const Cluster& cluster = cluster_index_->cluster();
    const LayoutTables& tables = load.tables();
    const std::size_t own_at = own_amounts_at(location);
    key_.assign(own_at + types_, 0);
    key_[LocationClass::kind_at] = cluster.location(location).kind;
    key_[LocationClass::drained_at] = drained;
    key_[LocationClass::held_at] = load.is_held(0);
    const bool closed = drained || load.is_held(0) || cluster.kind_of(location).down;
    for (TypeSet types = closed ? 0 : tables.parts[0].inside; types != 0; types &= types - 1) {
        const TypeId type = std::countr_zero(types);
        key_[own_at + type] = load.free_in(type, 1, tables.size());
    }
    if (const bits::Word* gpus = closed ? nullptr : tables.mask(cluster_index_->gpu)) {
        key_[own_at + cluster_index_->gpu_remainder] = load.largest_remainder(gpus);
        if (cluster_index_->has_gpu_links())
            key_[own_at + cluster_index_->linked_gpus] =
                tables.gpu_links.most_linked(load.free_gpus(gpus));
    }
    return file(location, load);
}

bool ClassIndex::update_totals(LocationId location, LoadView load) {
    const Amount* known = of(location).key_.data();
    key_.assign(known, known + own_amounts_at(location) + types_);
    return file(location, load);
}

std::size_t ClassIndex::own_amounts_at(LocationId location) const {
    return LocationClass::total_at + (census_of_[location] != no_census ? types_ : 0);
}

/// Completes `key_` with what lies inside the location, and moves the location to that class.
bool ClassIndex::file(LocationId location, LoadView load) {
    bool idle = key_[LocationClass::drained_at] == 0 && !load.is_used(0);
    if (census_of_[location] != no_census) {
        const Census& census = censuses_[census_of_[location]];
        Amount* totals = &key_[LocationClass::total_at];
        std::transform(census.free.begin(), census.free.end(), totals + types_, totals,
                       std::plus{});
        key_.insert(key_.end(), census.classes.begin(), census.classes.end());
        idle &= census.in_use == 0;
    }
    key_[LocationClass::idle_at] = idle;
    if (idle && !cluster_index_->cluster().kind_of(location).down)
        ++key_[LocationClass::total_at + load.tables().parts[0].type];

    const ClassId after = location == 0 ? root_class : find_or_add();
    classes_[after].own_at_ = own_amounts_at(location);
    if (after == root_class)
        classes_[root_class].key_.swap(key_);
    return move(location, after);
}

bool ClassIndex::move(LocationId location, ClassId after) {
    const ClassId before = class_of_[location];
    if (after == before)
        return false;

    move_in_census(cluster_index_->cluster().location(location).parent, before, after);
    count_in_partly_used(classes_[before], -1);
    count_in_partly_used(classes_[after], 1);
    class_of_[location] = after;
    classes_[after].members_.insert(location);
    if (before != unfiled) {
        classes_[before].members_.erase(location);
        if (classes_[before].members_.size() == 0)
            remove(before);
    }
    return true;
}

ClassId ClassIndex::find_or_add() {
    const std::uint32_t bucket = (HashAmounts{}(key_) >> 32) & (buckets_.size() - 1);
    for (ClassId id = buckets_[bucket]; id != end_of_chain; id = classes_[id].next_in_bucket_)
        if (classes_[id].key_ == key_)
            return id;

    if (spare_.empty()) {
        spare_.push_back(classes_.size());
        classes_.emplace_back();
    }
    const ClassId id = spare_.back();
    spare_.pop_back();
    LocationClass& added = classes_[id];
    added.key_ = key_;
    added.bucket_ = bucket;
    added.next_in_bucket_ = std::exchange(buckets_[bucket], id);
    added.rank_ = rank_of(added);

    lists_[level_of(added)].insert({added.rank_, id});
    if (is_partly_used_host(added))
        count_free_in_partly_used(added, 1);
    else if (level_of(added) == hosts)
        not_partly_used_.insert({added.rank_, id});
    if (added.total(cluster_index_->gpu_remainder) > 0 && level_of(added) == hosts)
        with_gpu_remainder_.insert({added.rank_, id});
    return id;
}

void ClassIndex::remove(ClassId id) {
    const LocationClass& emptied = classes_[id];
    ClassId* link = &buckets_[emptied.bucket_];
    while (*link != id)
        link = &classes_[*link].next_in_bucket_;
    *link = emptied.next_in_bucket_;
    List& list = lists_[level_of(emptied)];
    list.erase(list.find({emptied.rank_, id}));
    if (is_partly_used_host(emptied))
        count_free_in_partly_used(emptied, -1);
    else
        not_partly_used_.erase({emptied.rank_, id});
    with_gpu_remainder_.erase({emptied.rank_, id});
    spare_.push_back(id);
}

std::uint64_t ClassIndex::rank_of(const LocationClass& locations) const {
    const auto free = [&](TypeId type) {
        return type == no_type ? 0 : clamped(locations.total(type));
    };
    const Level level = level_of(locations);
    // Of racks with as many whole nodes free, the one with the most cores is the likeliest to
    // serve.
    const std::uint64_t second =
        level == hosts ? free(cluster_index_->gpu) : clamped(plenty) - free(cluster_index_->core);
    return clamped(cluster_index_->leanness(locations.kind()), 64 - leanness_shift)
               << leanness_shift |
           free(leading_type(level)) << lead_shift |
           std::uint64_t{locations.is_idle()} << count_bits | second;
}

ClassIndex::Level ClassIndex::level_of(const LocationClass& locations) const {
    return cluster_index_->cluster().kinds()[locations.kind()].host ? hosts : groups;
}

void ClassIndex::PartlyUsedHosts::add(const LocationClass& locations, Amount count) {
    hosts += count;
    for (TypeId type = 0; type < free.size(); ++type)
        free[type] += count * locations.total(type);
}

bool ClassIndex::is_partly_used_host(const LocationClass& locations) const {
    return locations.is_partly_used() && level_of(locations) == hosts;
}

void ClassIndex::count_in_partly_used(const LocationClass& locations, Amount count) {
    if (is_partly_used_host(locations))
        partly_used_[locations.kind()].add(locations, count);
}

void ClassIndex::count_free_in_partly_used(const LocationClass& locations, int change) {
    for (TypeId type = 0; type < types_; ++type) {
        if (locations.total(type) == 0)
            continue;
        const auto amount = free_in_partly_used_[type].try_emplace(locations.total(type)).first;
        if ((amount->second += change) == 0)
            free_in_partly_used_[type].erase(amount);
    }
}

void ClassIndex::move_in_census(LocationId group, ClassId before, ClassId after) {
    Census& census = censuses_[census_of_[group]];
    const Amount* lost = &classes_[before].key_[LocationClass::total_at];
    const Amount* gained = &classes_[after].key_[LocationClass::total_at];
    for (Amount& free : census.free)
        free += *gained++ - *lost++;
    census.in_use += Amount{classes_[before].is_idle()} - Amount{classes_[after].is_idle()};
    if (group == 0)
        return; // The root is compared with no other location.
    if (before != unfiled)
        count_in(census.classes, before, -1);
    count_in(census.classes, after, 1);
}

} // namespace allot
