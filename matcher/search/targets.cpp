#include "matcher/search/targets.hpp"

#include <algorithm>

namespace allot::matching {
namespace {

/// Clearing a hash table costs as much as the most that it has ever held.
template <class Table>
void discard(Table& table) {
    if (!table.empty())
        Table().swap(table);
}

} // namespace

void Targets::reset() {
    discard(known_);
    discard(admitted_);
    masks_.clear();
    atypical_.clear();
}

void Targets::confine(std::optional<std::span<const LocationId>> regions) {
    regions_ = regions;
    atypical_.clear();
}

const bits::Word* Targets::on(StepId id, LocationId location) {
    const Step& step = plan_[id];
    const Filter* filter = plan_.filter(step);
    if (step.lies_anywhere() || cluster_index_.cluster().kind_of(location).down ||
        !job_admits(location))
        return nullptr;
    if (plan_.opens_nodes() && step.use != Use::drawn &&
        !cluster_index_.cluster().is_host(location))
        return nullptr;
    if (step.together != Together::below_lowest) {
        const LayoutTables& tables = cluster_index_.tables(location);
        if (step.is_slot() && !is_host_for(step, location))
            return nullptr;
        const bits::Word* of_type = tables.mask(step.is_slot() ? tables.parts[0].type : step.type);
        if (of_type == nullptr || filter == nullptr)
            return of_type;
        if (step.is_slot() || step.is_node)
            return filter->passes({location, 0}) ? of_type : nullptr;
    }
    const auto [known, is_new] = known_.try_emplace(key_of(id, filter, location));
    if (is_new)
        known->second = work_out(step, location);
    return known->second;
}

bool Targets::copy_lies_at(StepId slot, Vertex scope) {
    if (plan_[slot].together == Together::in_host)
        return on(slot, scope.location) != nullptr;
    return plan_[slot].lies_anywhere() || include(slot, scope);
}

bool Targets::job_admits(LocationId location) {
    const Filter* filter = plan_.filter(plan_[Plan::top]);
    if ((filter == nullptr && !regions_) || !cluster_index_.cluster().is_host(location))
        return true;
    if (regions_ && !cluster_index_.cluster().lies_in(location, *regions_))
        return false;
    if (filter == nullptr)
        return true;
    if (std::ranges::binary_search(filter->named(), location))
        return filter->passes({location, 0});
    const auto [known, is_new] =
        admitted_.try_emplace(cluster_index_.cluster().location(location).kind);
    if (is_new)
        known->second = filter->passes({location, 0});
    return known->second;
}

bool Targets::may_be_on(ClassIndex::Level level, const Step& step) const {
    if (level == ClassIndex::groups)
        return step.is_slot() ? step.together == Together::below_lowest
                              : includes(cluster_index_.group_types(), step.names);
    if (step.is_slot() && (step.lies_anywhere() || (step.names & set_of(cluster_index_.node)) != 0))
        return false;
    return includes(cluster_index_.host_types(), step.names);
}

std::span<const LocationId> Targets::atypical(StepId step) {
    if (!has_atypical())
        return {};
    const auto [known, is_new] = atypical_.try_emplace(step);
    std::vector<LocationId>& locations = known->second;
    if (!is_new)
        return locations;

    const Cluster& cluster = cluster_index_.cluster();
    const auto add_with_ancestors = [&](LocationId location) {
        for (; location != 0; location = cluster.location(location).parent)
            locations.push_back(location);
    };
    const auto add_named = [&](StepId id) {
        if (const Filter* filter = plan_.filter(plan_[id]))
            std::ranges::for_each(filter->named(), add_with_ancestors);
    };
    for (const LocationId region : regions_.value_or(std::span<const LocationId>{})) {
        add_with_ancestors(region);
        for (LocationId inside = region + 1; inside < cluster.location(region).end; ++inside)
            locations.push_back(inside);
    }
    add_named(Plan::top);
    for (StepId id = std::max(step, Plan::top + 1); id < plan_[step].end; ++id)
        add_named(id);
    work_.spend(locations.size());
    std::ranges::sort(locations);
    locations.erase(std::unique(locations.begin(), locations.end()), locations.end());
    return locations;
}

std::uint64_t Targets::key_of(StepId step, const Filter* filter, LocationId location) const {
    const Cluster& cluster = cluster_index_.cluster();
    const bool named = filter != nullptr && std::ranges::binary_search(filter->named(), location);
    return std::uint64_t{step} << 32 |
           (named ? cluster.kinds().size() + location : cluster.location(location).kind);
}

const bits::Word* Targets::work_out(const Step& step, LocationId location) {
    const LayoutTables& tables = cluster_index_.tables(location);
    const Filter* filter = plan_.filter(step);
    std::vector<bits::Word>* mask = nullptr;
    work_.spend(1 + tables.size() / 16);
    for (PartId part = 0; part < tables.size(); ++part) {
        const Vertex vertex{location, part};
        if (!is_of_its_sort(step, vertex) || cluster_index_.cluster().is_down(vertex) ||
            (filter != nullptr && !filter->passes(vertex)))
            continue;
        if (mask == nullptr)
            mask = &masks_.emplace_back(tables.words);
        bits::set(mask->data(), part);
    }
    return mask != nullptr ? mask->data() : nullptr;
}

/// A node that lacks one of the types counts, so that a reason can say what it lacks.
bool Targets::is_host_for(const Step& slot, LocationId location) const {
    const LayoutTables::PartInfo& own = cluster_index_.tables(location).parts[0];
    return own.type == cluster_index_.node ||
           (includes(own.inside, slot.names) && cluster_index_.cluster().is_host(location));
}

bool Targets::is_of_its_sort(const Step& step, Vertex vertex) const {
    if (!step.is_slot())
        return cluster_index_.type_of(vertex) == step.type;
    if (step.together != Together::below_lowest)
        return vertex.part == 0 && is_host_for(step, vertex.location);
    const TypeSet types = step.names;
    if (!includes(cluster_index_.inside(vertex), types))
        return false;
    const auto& parts = cluster_index_.tables(vertex.location).parts;
    for (PartId child = vertex.part + 1; child < parts[vertex.part].end; child = parts[child].end)
        if (includes(parts[child].inside, types))
            return false;
    return vertex.part != 0 ||
           std::ranges::none_of(
               cluster_index_.cluster().kind_of(vertex.location).children,
               [&](KindId kind) { return includes(cluster_index_.inside_kind(kind), types); });
}

} // namespace allot::matching
