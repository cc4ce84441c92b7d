#include "matcher/search/links/hop_search.hpp"

#include <algorithm>

namespace allot::matching {

std::vector<LocationId> hosts_used(const Search& search) {
    std::vector<LocationId> hosts;
    for (const Match& match : search.partial.matches()) {
        if (match.use == Use::slot || (!hosts.empty() && hosts.back() == match.location))
            continue;
        const LocationId end = match.use == Use::whole && match.begin == 0
                                   ? search.cluster.location(match.location).end
                                   : match.location + 1;
        for (LocationId location = match.location; location < end; ++location)
            if (search.cluster.is_host(location))
                hosts.push_back(location);
    }
    return hosts;
}

bool HopSearch::place(const std::function<bool()>& place_anywhere) {
    const auto keeps_to_limit = [&] { return cliques_.allow(hosts_used(search_)); };
    const auto greedily = [&](Regions regions) {
        if (!find_zones(regions))
            return false;
        search_.partial.start(now_);
        return greedy_.place_first(job_, everywhere,
                                   {zones_.empty() ? regions : Regions(zones_)}) &&
               search_.footprint.is_within(search_.footprint.limit()) && keeps_to_limit();
    };
    const auto by_any_means = [&](Regions regions) {
        if (!find_zones(regions))
            return false;
        const Targets::Confinement confinement(search_.targets, regions);
        return place_anywhere();
    };
    // A job that is to be near comes here under ever tighter limits, which counting often settles.
    const bool tries_cliques_first =
        search_.footprint.zones(measure::near) != nullptr && cliques_.is_complete();
    if (tries_cliques_first) {
        if (!any_clique([&](Regions regions) { return find_zones(regions); }))
            return false;
        if (any_clique(greedily))
            return true;
    }
    if (!place_anywhere())
        return false;
    if (keeps_to_limit() || (!tries_cliques_first && any_clique(greedily)) ||
        any_clique(by_any_means))
        return true;
    if (!cliques_.is_complete())
        throw OutOfWork{};
    return false;
}

/// Passes over the cliques that cannot hold the job, and stops when `visit` returns true.
bool HopSearch::any_clique(const Visit& visit) const {
    const auto serves = [&](Regions regions) { return could_hold(regions) && visit(regions); };
    if (search_.policy == Policy::low)
        return std::ranges::any_of(cliques_.all(), serves);
    return any_by_class(ClassIndex::groups, visit) ||
           std::ranges::any_of(cliques_.scattered(), serves) ||
           any_by_class(ClassIndex::hosts, visit);
}

bool HopSearch::any_by_class(ClassIndex::Level level, const Visit& visit) const {
    const ClassIndex& classes = now_.classes();
    const std::span<const Need> needs = search_.plan.contents(search_.plan[Plan::top]);
    const auto leading = std::ranges::find(needs, classes.leading_type(level), &Need::type);
    const Amount least =
        leading != needs.end() && search_.cluster_index.only_on_hosts(set_of(leading->type))
            ? leading->amount
            : 0;
    return classes.any_with_free(level, least, [&](ClassId id) {
        const LocationClass& like = classes[id];
        LocationId member = like.members().next(0);
        if (!cliques_.has_clique_of(like.kind()) || !could_hold({&member, 1}))
            return false;
        for (; member != no_location; member = like.members().next(member + 1)) {
            search_.work.spend();
            if (!cliques_.is_clique(member))
                continue;
            if (visit({&member, 1}))
                return true;
            if (like.is_idle() && are_idle_cliques_alike())
                break;
        }
        return false;
    });
}

bool HopSearch::could_hold(Regions regions) const {
    search_.work.spend(regions.size());
    return std::ranges::all_of(search_.plan.contents(search_.plan[Plan::top]), [&](Need need) {
        for (const LocationId region : regions)
            need.amount -= std::min(need.amount, now_.free_in(region, need.type));
        return need.amount == 0 || !search_.cluster_index.only_on_hosts(set_of(need.type));
    });
}

/// If the job is to be near, lists the clique's zones, with the most free first. Returns false if
/// as many as the job may use have too little.
bool HopSearch::find_zones(Regions regions) {
    zones_.clear();
    const Zones* zones = search_.footprint.zones(measure::near);
    if (zones == nullptr || zones->has_parts())
        return true;
    for (const LocationId region : regions)
        for (LocationId at = region; at < search_.cluster.location(region).end;) {
            const LocationId zone = zones->is_stray(at) ? at : zones->around(at);
            if (zone != no_location && (zones_.empty() || zones_.back() != zone))
                zones_.push_back(zone);
            at = zone == no_location ? at + 1 : search_.cluster.location(zone).end;
        }
    search_.work.spend(zones_.size());

    const auto allowed = std::min(search_.footprint.limit()[measure::near], std::ssize(zones_));
    return std::ranges::all_of(search_.plan.contents(search_.plan[Plan::top]), [&](Need need) {
        if (!search_.cluster_index.only_on_hosts(set_of(need.type)))
            return true;
        const auto free_in = [&](LocationId zone) { return now_.free_in(zone, need.type); };
        std::ranges::sort(zones_, {}, [&](auto zone) { return std::pair(-free_in(zone), zone); });
        for (const LocationId zone : std::span(zones_).first(allowed))
            need.amount -= std::min(need.amount, free_in(zone));
        return need.amount == 0;
    });
}

/// Two of one class are, unless the job can tell them apart by name or by what lies around them.
bool HopSearch::are_idle_cliques_alike() const {
    const FootprintCounter& footprint = search_.footprint;
    for (StepId id = Plan::top + 1; id < search_.plan.size(); ++id)
        if (!search_.cluster_index.only_on_hosts(search_.plan[id].names) ||
            search_.plan[id].together == Together::below_lowest)
            return false;
    return !search_.plan.names_locations() && footprint.own_hosts().empty() &&
           std::ranges::none_of(measure::all,
                                [&](measure::Id id) { return footprint.zones(id) != nullptr; });
}

} // namespace allot::matching
