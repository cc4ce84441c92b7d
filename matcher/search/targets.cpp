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

const bits::Word* Targets::on(StepId id, SiteId site) {
    const Step& step = plan_[id];
    const Filter* filter = plan_.filter(step);
    if (step.lies_anywhere() || atlas_.cluster().kind_of(site).down || !job_admits(site))
        return nullptr;
    if (step.together != Together::below_lowest) {
        const Anatomy& anatomy = atlas_.anatomy(site);
        const bits::Word* of_type = anatomy.mask(step.is_slot() ? atlas_.node : step.type);
        if (of_type == nullptr || filter == nullptr)
            return of_type;
        if (step.is_slot() || step.is_node)
            return filter->passes({site, 0}) ? of_type : nullptr;
    }
    const auto [known, is_new] = known_.try_emplace(key_of(id, filter, site));
    if (is_new)
        known->second = work_out(step, site);
    return known->second;
}

bool Targets::copy_lies_at(StepId slot, Vertex scope) {
    if (plan_[slot].together == Together::in_node)
        return on(slot, scope.site) != nullptr;
    return plan_[slot].lies_anywhere() || include(slot, scope);
}

bool Targets::job_admits(SiteId site) {
    const Filter* filter = plan_.filter(plan_[Plan::top]);
    if (filter == nullptr || !atlas_.cluster().is_host(site))
        return true;
    if (std::ranges::binary_search(filter->named(), site))
        return filter->passes({site, 0});
    const auto [known, is_new] = admitted_.try_emplace(atlas_.cluster().site(site).kind);
    if (is_new)
        known->second = filter->passes({site, 0});
    return known->second;
}

bool Targets::may_be_on(ClassIndex::Level level, const Step& step) const {
    if (level == ClassIndex::groups)
        return step.is_slot() ? step.together == Together::below_lowest
                              : includes(atlas_.group_types(), step.names);
    if (step.is_slot() && (step.lies_anywhere() || (step.names & set_of(atlas_.node)) != 0))
        return false;
    return includes(atlas_.host_types(), step.names);
}

std::span<const SiteId> Targets::atypical(StepId step) {
    if (!plan_.names_sites())
        return {};
    const auto [known, is_new] = atypical_.try_emplace(step);
    std::vector<SiteId>& sites = known->second;
    if (!is_new)
        return sites;

    const auto add_named = [&](StepId id) {
        if (const Filter* filter = plan_.filter(plan_[id]))
            for (const SiteId named : filter->named())
                for (SiteId site = named; site != 0; site = atlas_.cluster().site(site).parent)
                    sites.push_back(site);
    };
    add_named(Plan::top);
    for (StepId id = std::max(step, Plan::top + 1); id < plan_[step].end; ++id)
        add_named(id);
    work_.spend(sites.size());
    std::ranges::sort(sites);
    sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
    return sites;
}

std::uint64_t Targets::key_of(StepId step, const Filter* filter, SiteId site) const {
    const Cluster& cluster = atlas_.cluster();
    const bool named = filter != nullptr && std::ranges::binary_search(filter->named(), site);
    return std::uint64_t{step} << 32 |
           (named ? cluster.kinds().size() + site : cluster.site(site).kind);
}

const bits::Word* Targets::work_out(const Step& step, SiteId site) {
    const Anatomy& anatomy = atlas_.anatomy(site);
    const Filter* filter = plan_.filter(step);
    std::vector<bits::Word>* mask = nullptr;
    work_.spend(1 + anatomy.size() / 16);
    for (PartId part = 0; part < anatomy.size(); ++part) {
        const Vertex vertex{site, part};
        if (!is_of_its_sort(step, vertex) || atlas_.cluster().is_down(vertex) ||
            (filter != nullptr && !filter->passes(vertex)))
            continue;
        if (mask == nullptr)
            mask = &masks_.emplace_back(anatomy.words);
        bits::set(mask->data(), part);
    }
    return mask != nullptr ? mask->data() : nullptr;
}

bool Targets::is_of_its_sort(const Step& step, Vertex vertex) const {
    if (step.together != Together::below_lowest)
        return atlas_.type_of(vertex) == (step.is_slot() ? atlas_.node : step.type);
    const TypeSet types = step.names;
    if (!includes(atlas_.inside(vertex), types))
        return false;
    const auto& parts = atlas_.anatomy(vertex.site).parts;
    for (PartId child = vertex.part + 1; child < parts[vertex.part].end; child = parts[child].end)
        if (includes(parts[child].inside, types))
            return false;
    return vertex.part != 0 ||
           std::ranges::none_of(atlas_.cluster().kind_of(vertex.site).children, [&](KindId kind) {
               return includes(atlas_.inside_kind(kind), types);
           });
}

} // namespace allot::matching
