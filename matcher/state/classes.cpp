#include "matcher/state/classes.hpp"

#include <algorithm>

namespace allot {
namespace {

constexpr ClassId root_class = 0;
constexpr ClassId unfiled = ~ClassId{0};

// A rank is leanness, the leading count, idleness and a second count, from the top bit down.
constexpr int count_bits = 22;
constexpr int lead_shift = count_bits + 1;
constexpr int leanness_shift = lead_shift + count_bits;

std::uint64_t clamped(Amount count, int width = count_bits) {
    return std::min(count, (Amount{1} << width) - 1);
}

} // namespace

ClassIndex::ClassIndex(std::shared_ptr<const Atlas> atlas) : atlas_(std::move(atlas)), classes_(1) {
    const Cluster& cluster = atlas_->cluster();
    class_of_.assign(cluster.sites().size(), unfiled);
    class_of_[0] = root_class;
    census_of_.resize(cluster.sites().size());
    // Sites with nothing inside share census 0, which stays empty.
    const Census nothing{std::vector<Amount>(cluster.types().size())};
    censuses_.push_back(nothing);
    for (SiteId site = 0; site < cluster.sites().size(); ++site) {
        if (atlas_->has_sites_inside(site)) {
            census_of_[site] = censuses_.size();
            censuses_.push_back(nothing);
        }
    }
}

ClassIndex::List::iterator ClassIndex::skip_fuller(Level level, List::iterator from,
                                                   Amount least) const {
    const std::uint64_t lead = clamped(least) << lead_shift;
    while (from != lists_[level].end()) {
        const std::uint64_t floor = (from->rank >> leanness_shift << leanness_shift) | lead;
        if (from->rank >= floor)
            break;
        from = lists_[level].lower_bound({floor, 0});
    }
    return from;
}

bool ClassIndex::update(SiteId site, LoadView load, bool drained) {
    const Cluster& cluster = atlas_->cluster();
    const Anatomy& anatomy = load.anatomy();
    key_.assign(SiteClass::free_at + 2 * cluster.types().size(), 0);
    key_[SiteClass::kind_at] = cluster.site(site).kind;
    key_[SiteClass::drained_at] = drained;
    key_[SiteClass::held_at] = load.is_held(0);
    const bool closed = drained || cluster.kind_of(site).down;
    for (TypeSet types = closed ? 0 : anatomy.parts[0].inside; types != 0; types &= types - 1) {
        const TypeId type = std::countr_zero(types);
        key_[SiteClass::free_at + 2 * type] = load.free_in(type, 1, anatomy.size());
    }
    return file(site, load);
}

bool ClassIndex::update_totals(SiteId site, LoadView load) {
    const std::vector<Amount>& known = of(site).key_;
    key_.assign(known.begin(),
                known.begin() + SiteClass::free_at + 2 * Amount(atlas_->cluster().types().size()));
    return file(site, load);
}

/// Completes `key_` with what lies inside the site, and moves the site to that class.
bool ClassIndex::file(SiteId site, LoadView load) {
    const Census& census = censuses_[census_of_[site]];
    const bool idle = key_[SiteClass::drained_at] == 0 && !load.is_used(0) && census.in_use == 0;
    key_[SiteClass::idle_at] = idle;
    for (TypeId type = 0; type < census.free.size(); ++type)
        key_[SiteClass::free_at + 2 * type + 1] =
            key_[SiteClass::free_at + 2 * type] + census.free[type];
    if (idle && !atlas_->cluster().kind_of(site).down)
        ++key_[SiteClass::free_at + 2 * load.anatomy().parts[0].type + 1];
    for (const auto& [id, count] : census.classes)
        key_.push_back(Amount{id} << 32 | count);

    const ClassId before = class_of_[site];
    if (before == root_class) {
        classes_[root_class].key_.swap(key_);
        return false;
    }
    const ClassId after = find_or_add();
    if (after == before)
        return false;

    if (before != unfiled) {
        count_in_parent(site, before, -1);
        classes_[before].members_.erase(site);
        if (classes_[before].members_.size() == 0)
            remove(before);
    }
    class_of_[site] = after;
    classes_[after].members_.insert(site);
    count_in_parent(site, after, 1);
    return true;
}

ClassId ClassIndex::find_or_add() {
    const std::size_t hash = HashAmounts{}(key_);
    for (auto [known, end] = by_hash_.equal_range(hash); known != end; ++known)
        if (classes_[known->second].key_ == key_)
            return known->second;

    if (spare_.empty()) {
        spare_.push_back(classes_.size());
        classes_.emplace_back();
    }
    const ClassId id = spare_.back();
    spare_.pop_back();
    SiteClass& added = classes_[id];
    added.key_ = key_;
    added.hash_ = hash;
    added.rank_ = rank_of(added);
    by_hash_.emplace(hash, id);
    lists_[level_of(added)].insert({added.rank_, id});
    return id;
}

void ClassIndex::remove(ClassId id) {
    const SiteClass& emptied = classes_[id];
    auto known = by_hash_.equal_range(emptied.hash_).first;
    while (known->second != id)
        ++known;
    by_hash_.erase(known);
    List& list = lists_[level_of(emptied)];
    list.erase(list.find({emptied.rank_, id}));
    spare_.push_back(id);
}

std::uint64_t ClassIndex::rank_of(const SiteClass& sites) const {
    const auto free = [&](TypeId type) { return type == no_type ? 0 : clamped(sites.total(type)); };
    const Level level = level_of(sites);
    // Of racks with as many whole nodes free, the one with the most cores is the likeliest to
    // serve.
    const std::uint64_t second =
        level == hosts ? free(atlas_->gpu) : clamped(plenty) - free(atlas_->core);
    return clamped(atlas_->leanness(sites.kind()), 64 - leanness_shift) << leanness_shift |
           free(leading_type(level)) << lead_shift | std::uint64_t{sites.is_idle()} << count_bits |
           second;
}

ClassIndex::Level ClassIndex::level_of(const SiteClass& sites) const {
    return atlas_->cluster().kinds()[sites.kind()].host ? hosts : groups;
}

void ClassIndex::count_in_parent(SiteId site, ClassId id, Amount change) {
    const SiteId parent = atlas_->cluster().site(site).parent;
    const SiteClass& child = classes_[id];
    Census& census = censuses_[census_of_[parent]];
    for (TypeId type = 0; type < census.free.size(); ++type)
        census.free[type] += change * child.total(type);
    if (!child.is_idle())
        census.in_use += change;
    if (parent == 0)
        return; // The root is compared with no other site.

    auto known = std::ranges::lower_bound(census.classes, std::pair{id, Amount{0}});
    if (known == census.classes.end() || known->first != id)
        known = census.classes.insert(known, {id, 0});
    known->second += change;
    if (known->second == 0)
        census.classes.erase(known);
}

} // namespace allot
