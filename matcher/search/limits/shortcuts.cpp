#include "matcher/search/limits/shortcuts.hpp"

#include "matcher/search/like_locations.hpp"
#include "matcher/search/limits/least_size.hpp"

#include <algorithm>

namespace allot::matching {
namespace {

/// Hosts of one class may have their free parts in different NUMA domains, so several are tried.
constexpr int hosts_tried_for_a_part = 4;

/// Calls `visit(location)` until it returns true, for locations that could hold the whole job:
/// those that stand apart, and a few of each class, in the policy's order.
template <class Visit>
bool any_that_could_hold(const Search& search, const Offers& offers, int of_each_class,
                         Visit visit) {
    const ClassIndex& classes = search.classes();
    const auto could_hold = [&](const LocationClass& locations) {
        return offers.makes_offers(locations.kind()) && offers.could_hold_all(locations);
    };
    std::vector<LocationId> later;
    std::ranges::copy_if(offers.apart(), std::back_inserter(later),
                         [&](LocationId location) { return could_hold(classes.of(location)); });

    const auto leading = std::ranges::find(offers.demands(), classes.leading_type(offers.level()),
                                           &Offers::Demand::type);
    const Amount least =
        leading == offers.demands().end() || leading->type == no_type ? 0 : leading->wanted;
    const auto visit_class = [&](ClassId id) {
        const LocationClass& locations = classes[id];
        LocationId from = 0;
        for (int tries = could_hold(locations) ? of_each_class : 0; tries > 0; --tries, ++from) {
            if ((from = next_typical(locations, offers.apart(), from)) == no_location)
                break;
            if (search.policy == Policy::low)
                later.push_back(from);
            else if (visit(from))
                return true;
        }
        return false;
    };
    if (classes.any_with_free(offers.level(), least, visit_class))
        return true;
    std::ranges::sort(later);
    return std::ranges::any_of(later, visit);
}

} // namespace

std::optional<bool> Shortcuts::decide() {
    if (is_past_a_limit(search_))
        return false;
    const Footprint& limit = search_.footprint.limit();
    // A range may be tried at the size of the machine, which is better refuted than placed.
    const bool counts_first = search_.plan.has_ranges() || limit[measure::hosts] != plenty;
    const bool is_in_zones = limit[measure::within] != plenty || limit[measure::near] != plenty;
    if (!is_in_zones && !counts_first && place_in({}))
        return true;
    if (counts_first && limit[measure::nodes] != plenty)
        if (Offers offers(search_, measure::nodes); least_on_empty(offers) > limit[measure::nodes])
            return false;
    if (!is_in_zones && counts_first && limit[measure::hosts] == plenty && place_in({}))
        return true;

    for (const measure::Id id : {measure::near, measure::within, measure::hosts, measure::nodes})
        if (const std::optional<bool> placed = limit[id] != plenty ? concentrate(id) : std::nullopt)
            return placed;
    if (is_in_zones && place_in({}))
        return true;
    search_.partial.start(now_);
    if (limit[measure::crowding] == 0 && Offers(search_, measure::crowding).too_few_to_spread())
        return false;
    return std::nullopt;
}

bool Shortcuts::place_in_fewest() {
    Offers offers(search_, measure::near);
    const Amount least = std::max<Amount>(least_on_empty(offers), 1);
    if (least == plenty || is_past_a_limit(search_))
        return false;
    const auto uses_at_most = [&](Amount zones) {
        return search_.footprint.now()[measure::near] <= zones;
    };
    if (place_in_least(offers, measure::near, least) && uses_at_most(least))
        return true;
    if (!offers.can_bound())
        return false;
    search_.partial.start(now_);
    const Amount least_now = std::max(least, offers.gather_largest());
    return least_now != plenty && place_in_chosen(offers) && uses_at_most(least_now);
}

std::optional<bool> Shortcuts::concentrate(measure::Id id) {
    const Amount limit = search_.footprint.limit()[id];
    Offers offers(search_, id);
    const Amount least = least_on_empty(offers);
    if (least > limit)
        return false;
    if (limit > 0 && place_in_least(offers, id, least))
        return true;
    if (!offers.can_bound())
        return std::nullopt;

    search_.partial.start(now_);
    if (offers.gather_largest() > limit)
        return false;
    if (place_in_chosen(offers))
        return true;
    offers.gather();
    if (offers.least() > limit)
        return false;
    return place_in_chosen(offers) ? std::optional(true) : std::nullopt;
}

bool Shortcuts::place_in_chosen(const Offers& offers) {
    const std::vector<LocationId> chosen = offers.choose();
    return !chosen.empty() && place_in({chosen});
}

/// Leaves the offers of the empty machine gathered.
Amount Shortcuts::least_on_empty(Offers& offers) {
    if (!offers.can_bound())
        return 0;
    search_.partial.start(search_.empty);
    offers.gather();
    return offers.least();
}

/// The attempts whose cost does not grow with the machine.
bool Shortcuts::place_in_least(Offers& offers, measure::Id id, Amount least) {
    search_.partial.start(now_);
    if (const Zones* zones = search_.footprint.zones(id); zones != nullptr && zones->has_parts())
        return place_in_one_part(*zones);
    return least <= 1 ? place_in_one(offers) : place_in_idle(offers, least);
}

bool Shortcuts::place_in_one(const Offers& offers) {
    return any_that_could_hold(search_, offers, 1, [&](LocationId location) {
        return place_in({{&location, 1}});
    });
}

/// An idle location is in a class just like the one that it is in on the empty machine.
bool Shortcuts::place_in_idle(const Offers& offers, Amount count) {
    const ClassIndex::List& list = now_.classes().list(offers.level());
    for (const Offers::Offer& offer : offers.all()) {
        if (offer.only != no_location || offers.needed(offer) > count)
            continue;
        const std::uint64_t rank = offer.locations->rank();
        std::vector<LocationId> idle;
        for (auto entry = list.lower_bound({rank, 0}); entry != list.end() && entry->rank == rank;
             ++entry) {
            const LocationClass& locations = now_.classes()[entry->id];
            search_.work.spend();
            if (locations.kind() != offer.locations->kind() || !locations.is_idle())
                continue;
            for (LocationId next = next_typical(locations, offers.apart(), 0);
                 next != no_location && std::ssize(idle) < count;
                 next = next_typical(locations, offers.apart(), next + 1))
                idle.push_back(next);
        }
        if (std::ssize(idle) == count && place_in({idle}))
            return true;
    }
    return false;
}

bool Shortcuts::place_in_one_part(const Zones& zones) {
    return any_that_could_hold(search_, Offers(search_, measure::hosts), hosts_tried_for_a_part,
                               [&](LocationId host) { return place_in_part_of(host, zones); });
}

bool Shortcuts::place_in_part_of(LocationId host, const Zones& zones) {
    const bits::Word* mask = zones.parts(host);
    const LoadView load = now_.load(host);
    const PartId end = load.tables().size();
    const TypeSet inside = search_.cluster_index.found_in(zones.type());
    for (PartId part = 0; mask != nullptr && (part = bits::next(mask, part + 1, end)) < end;) {
        const auto is_there = [&](const Need& need) {
            return !includes(inside, set_of(need.type)) ||
                   load.free_in(need.type, part, load.tables().parts[part].end) >= need.amount;
        };
        search_.work.spend();
        if (std::ranges::all_of(search_.plan.contents(search_.plan[Plan::top]), is_there) &&
            place_in({{&host, 1}, part}))
            return true;
    }
    return false;
}

bool Shortcuts::place_in(Region region) {
    search_.partial.start(now_);
    search_.work.spend();
    return greedy_.place_first(job_, everywhere, region) &&
           search_.footprint.is_within(search_.footprint.limit());
}

} // namespace allot::matching
