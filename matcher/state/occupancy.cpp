#include "matcher/state/occupancy.hpp"

#include <algorithm>
#include <utility>

namespace allot {
namespace {

std::uint64_t key_of(SiteId site, PartId part) {
    return std::uint64_t{site} << 32 | part;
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
        const Anatomy::Organ& organ = load.anatomy().parts[part];
        const bool takes_subtree = whole && !load.is_used(part);
        if (takes_subtree) {
            holds.push_back({wanted.site, part, organ.end, Use::whole});
        } else if ((load.anatomy().pool_types & set_of(organ.type)) != 0) {
            if (const Amount amount = std::min(load.left(part), whole ? plenty : wanted.amount))
                holds.push_back({wanted.site, part, organ.end, Use::drawn, amount});
        } else if (!load.is_held(part)) {
            holds.push_back({wanted.site, part, organ.end, Use::shared});
        }
        part = takes_subtree || load.is_held(part) ? organ.end : part + 1;
    }
}

} // namespace

Occupancy::Occupancy(std::shared_ptr<const Cluster> cluster)
    : atlas_(std::make_shared<Atlas>(std::move(cluster))), classes_(atlas_) {
    const std::size_t sites = atlas_->cluster().sites().size();
    std::uint32_t largest_load = 0;
    for (KindId kind = 0; kind < atlas_->cluster().kinds().size(); ++kind)
        largest_load = std::max(largest_load, atlas_->anatomy_of_kind(kind).load_size());
    words_.resize(largest_load);
    load_at_.resize(sites);
    drained_.resize(sites);
    stale_.resize(sites);
    for (SiteId site = sites; site-- > 0;)
        classes_.update(site, load(site), false);
}

bool Occupancy::can_take(std::span<const Hold> holds) const {
    std::unordered_map<SiteId, std::vector<bits::Word>> trial;
    return std::ranges::all_of(holds, [&](const Hold& hold) {
        const auto words = load(hold.site).words();
        auto& copy = trial.try_emplace(hold.site, words.begin(), words.end()).first->second;
        const Load tried(atlas_->anatomy(hold.site), copy.data());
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
        add_free_part(load(hold.site), hold, taken);
        for (const Hold& piece : std::span(taken).subspan(first))
            take(piece);
    }
    refile_stale();
    return taken;
}

void Occupancy::set_drained(SiteId host, bool drained) {
    drained_[host] = drained;
    mark(host, Stale::all);
    refile_stale();
}

void Occupancy::take(const Hold& hold) {
    apply(edit(hold.site), hold);
    if (hold.use == Use::shared)
        ++sharers_[key_of(hold.site, hold.begin)];
}

void Occupancy::give_back(const Hold& hold) {
    Load site = edit(hold.site);
    const auto is_shared = [&](PartId part) { return sharers_.contains(key_of(hold.site, part)); };
    if (hold.use == Use::whole) {
        site.let_go(hold.begin, hold.end);
        site.relax(site.anatomy().parts[hold.begin].parent, is_shared);
    } else if (hold.use == Use::drawn) {
        site.refill(hold.begin, hold.amount);
        if (site.drawn(hold.begin) == 0)
            site.relax(hold.begin, is_shared);
    } else if (const auto key = key_of(hold.site, hold.begin); --sharers_.at(key) == 0) {
        sharers_.erase(key);
        site.relax(hold.begin, is_shared);
    }
}

Load Occupancy::edit(SiteId site) {
    const Anatomy& anatomy = atlas_->anatomy(site);
    if (load_at_[site] == 0) {
        load_at_[site] = words_.size();
        words_.resize(words_.size() + anatomy.load_size());
    }
    if (stale_[site] != Stale::all)
        mark(site, Stale::all);
    return {anatomy, &words_[load_at_[site]]};
}

void Occupancy::mark(SiteId site, Stale stale) {
    if (stale_[site] == Stale::no)
        (atlas_->has_sites_inside(site) ? stale_groups_ : stale_leaves_).push_back(site);
    stale_[site] = std::max(stale_[site], stale);
}

void Occupancy::refile_stale() {
    // A wide job leaves most of its hosts just like the one before.
    SiteId last = no_site;
    for (const SiteId site : stale_leaves_) {
        stale_[site] = Stale::no;
        if (last != no_site && are_twins(site, last)
                ? classes_.move(site, classes_.id_of(last))
                : classes_.update(site, load(site), drained_[site]))
            mark(cluster().site(site).parent, Stale::totals);
        last = site;
    }
    // Parents join the end of the list, so a rack is filed once for all its nodes.
    for (std::size_t next = 0; next < stale_groups_.size(); ++next) { // NOLINT: it grows
        const SiteId site = stale_groups_[next];
        if (std::exchange(stale_[site], Stale::no) == Stale::all
                ? classes_.update(site, load(site), drained_[site])
                : classes_.update_totals(site, load(site)))
            mark(cluster().site(site).parent, Stale::totals);
    }
    stale_leaves_.clear();
    stale_groups_.clear();
}

bool Occupancy::are_twins(SiteId a, SiteId b) const {
    return cluster().site(a).kind == cluster().site(b).kind && drained_[a] == drained_[b] &&
           std::ranges::equal(load(a).words(), load(b).words());
}

} // namespace allot
