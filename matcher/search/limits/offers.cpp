#include "matcher/search/limits/offers.hpp"

#include "matcher/search/bound.hpp"
#include "matcher/search/like_locations.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

namespace allot::matching {
namespace {

Amount divided_up(Amount wanted, Amount each) {
    return wanted <= 0 ? 0 : each == 0 ? plenty : (wanted - 1) / each + 1;
}

} // namespace

Offers::Offers(Search& search, measure::Id measure)
    : search_(search), measure_(measure), zones_(search.footprint.zones(measure)) {
    if (zones_ != nullptr && !search.cluster_index.only_on_hosts(set_of(zones_->type())))
        level_ = ClassIndex::groups;
    const auto own =
        measure == measure::nodes ? search.footprint.own_hosts() : std::span<const LocationId>{};
    std::ranges::set_union(search.targets.atypical(Plan::top), own, std::back_inserter(apart_));

    add_demands(Plan::top, 1);
    for (const Need& need : search.plan.contents(search.plan[Plan::top]))
        if (search.cluster_index.only_on_hosts(set_of(need.type)))
            demands_.push_back({.type = need.type, .wanted = need.amount});
}

void Offers::add_demands(StepId id, Amount times) {
    for (const StepId child : search_.plan.children(search_.plan[id])) {
        const Step& step = search_.plan[child];
        const Amount wanted = capped_product(times, step.count);
        if (step.is_slot() ? step.together == Together::in_host && step.across_hosts == 0
                           : search_.cluster_index.only_on_hosts(step.names))
            demands_.push_back({.step = child, .wanted = wanted});
        else if (step.across_hosts == 0)
            add_demands(child, wanted);
    }
}

bool Offers::can_bound() const {
    if (zones_ == nullptr)
        return !search_.cluster.is_host(0);
    return !zones_->has_parts() && zones_->around(0) == no_location &&
           !(measure_ == measure::near && zones_->has_stray_hosts());
}

bool Offers::makes_offers(KindId kind) const {
    return zones_ != nullptr ? zones_->is_zone(kind) : search_.cluster.kinds()[kind].host;
}

bool Offers::could_hold_all(const LocationClass& locations) const {
    return !locations.is_held() && !locations.is_drained() &&
           std::ranges::all_of(demands_, [&](const Demand& demand) {
               return demand.type == no_type || locations.total(demand.type) >= demand.wanted;
           });
}

void Offers::gather() {
    std::vector<ClassId> all;
    std::ranges::transform(search_.classes().list(level_), std::back_inserter(all),
                           &ClassIndex::Entry::id);
    gather(all);
}

void Offers::gather(std::span<const ClassId> classes) {
    const ClassIndex& index = search_.classes();
    offers_.clear();
    std::map<ClassId, Amount> weighed;
    for (const LocationId location : apart_) {
        ++weighed[index.id_of(location)];
        add_offer(index.of(location), 1, location);
    }
    for (const ClassId id : classes) {
        const auto seen = weighed.find(id);
        const Amount apart = seen == weighed.end() ? 0 : seen->second;
        add_offer(index[id], Amount(index[id].members().size()) - apart, no_location);
    }
}

Amount Offers::gather_largest() {
    const std::optional<std::size_t> main = main_demand();
    if (!main) {
        gather();
        return least();
    }
    gather(richest_in(demands_[*main]));
    return least_for(*main);
}

/// The total of the type that the classes are sorted by, or else that of cores.
std::optional<std::size_t> Offers::main_demand() const {
    for (const TypeId type : {search_.classes().leading_type(level_), search_.cluster_index.core})
        if (const auto found = std::ranges::find(demands_, type, &Demand::type);
            type != no_type && found != demands_.end())
            return found - demands_.begin();
    return std::nullopt;
}

/// The classes with the most of a type, enough to cover the demand twice, which leaves a margin for
/// what the job's slots cannot use.
std::vector<ClassId> Offers::richest_in(const Demand& demand) const {
    const ClassIndex& index = search_.classes();
    const Amount enough = capped_product(demand.wanted, 2);
    const auto total_of = [&](ClassId id) { return index[id].total(demand.type); };
    const auto sum_of = [&](ClassId id) {
        return total_of(id) * Amount(index[id].members().size());
    };

    // The list can skip the classes with less of its leading type, so that bar is lowered in steps.
    Amount least = demand.type == index.leading_type(level_) ? demand.wanted : 0;
    std::vector<ClassId> found;
    for (;; least -= std::max<Amount>(least / 8, 1)) {
        Amount covered = 0;
        found.clear();
        index.any_with_free(level_, least, [&](ClassId id) {
            search_.work.spend();
            if (makes_offers(index[id].kind()))
                covered += sum_of(found.emplace_back(id));
            return false;
        });
        if (covered >= enough || least <= 1)
            break;
    }
    std::ranges::stable_sort(found, std::greater{}, total_of);
    Amount sum = 0;
    found.erase(
        std::ranges::find_if(
            found, [&](ClassId id) { return std::exchange(sum, sum + sum_of(id)) >= enough; }),
        found.end());
    return found;
}

void Offers::add_offer(const LocationClass& locations, Amount count, LocationId only) {
    search_.work.spend();
    if (count == 0 || !makes_offers(locations.kind()) || locations.is_held())
        return;
    const Scope scope{{only != no_location ? only : next_typical(locations, apart_, 0), 0}, true};
    Bound bound(search_, Bound::Detail::classes);
    Offer& offer = offers_.emplace_back(Offer{&locations, count, only});
    offer.room.reserve(demands_.size());
    for (const Demand& demand : demands_) {
        const Amount room = demand.type != no_type ? locations.total(demand.type)
                            : level_ == ClassIndex::hosts
                                ? bound.room_on_location(demand.step, scope).instances
                                : bound.room(demand.step, scope).instances;
        offer.room.push_back(std::min(room, demand.wanted));
    }
}

bool Offers::is_free(const Offer& offer) const {
    return measure_ == measure::nodes &&
           std::ranges::binary_search(search_.footprint.own_hosts(), offer.only);
}

Amount Offers::least() const {
    Amount least = 0;
    for (std::size_t demand = 0; demand < demands_.size(); ++demand)
        least = std::max(least, least_for(demand));
    return least;
}

Amount Offers::least_for(std::size_t demand) const {
    Amount wanted = demands_[demand].wanted;
    std::vector<std::pair<Amount, Amount>> rooms;
    for (const Offer& offer : offers_)
        if (is_free(offer))
            wanted -= std::min(wanted, offer.room[demand]);
        else
            rooms.emplace_back(offer.room[demand], offer.count);
    std::ranges::sort(rooms, std::greater{});

    Amount used = 0;
    for (const auto& [room, count] : rooms) {
        const Amount taken = std::min(count, divided_up(wanted, room));
        used += taken;
        wanted -= std::min(wanted, capped_product(taken, room));
    }
    return wanted > 0 ? plenty : used;
}

Amount Offers::needed(const Offer& offer) const {
    Amount most = 0;
    for (std::size_t demand = 0; demand < demands_.size(); ++demand)
        most = std::max(most, divided_up(demands_[demand].wanted, offer.room[demand]));
    return most;
}

std::vector<LocationId> Offers::choose() const {
    // Steps come before totals, which count what no step may be able to use.
    const auto worth = [&](const Offer* offer) {
        std::tuple<bool, double, double> sum{is_free(*offer), 0, 0};
        for (std::size_t at = 0; at < demands_.size(); ++at)
            (demands_[at].type == no_type ? get<1>(sum) : get<2>(sum)) +=
                double(offer->room[at]) / double(demands_[at].wanted);
        return sum;
    };
    std::vector<const Offer*> sorted;
    sorted.reserve(offers_.size());
    for (const Offer& offer : offers_)
        sorted.push_back(&offer);
    std::ranges::stable_sort(sorted, std::greater{}, worth);

    std::vector<Amount> left;
    std::ranges::transform(demands_, std::back_inserter(left), &Demand::wanted);
    const auto take = [&](const Offer& offer) {
        bool helps = false;
        for (std::size_t at = 0; at < left.size(); ++at) {
            helps |= left[at] > 0 && offer.room[at] > 0;
            left[at] -= std::min(left[at], offer.room[at]);
        }
        return helps;
    };
    std::vector<LocationId> chosen;
    for (const Offer* offer : sorted)
        for (Amount nth = 0; nth < offer->count && take(*offer); ++nth)
            chosen.push_back(
                offer->only != no_location
                    ? offer->only
                    : next_typical(*offer->locations, apart_, nth == 0 ? 0 : chosen.back() + 1));
    return chosen;
}

std::optional<Offers::Shortage> Offers::too_few_to_spread() {
    if (!can_bound())
        return std::nullopt;
    gather();
    for (std::size_t at = 0; at < demands_.size(); ++at) {
        Shortage shortage{demands_[at].wanted, 0};
        for (const Offer& offer : offers_)
            shortage.zones += offer.room[at] > 0 ? offer.count : 0;
        if (search_.plan[demands_[at].step].is_node && shortage.zones < shortage.nodes)
            return shortage;
    }
    return std::nullopt;
}

} // namespace allot::matching
