#include "matcher/search/limits/footprint.hpp"

#include <algorithm>

namespace allot::matching {
namespace {

Amount limit_from(std::int64_t most) {
    return most < 0 ? plenty : most;
}

bool has_parts(const Zones* zones) {
    return zones != nullptr && zones->has_parts();
}

} // namespace

void FootprintCounter::start(const SizeLimit& most, Amount most_hosts) {
    const Jobspec& jobspec = plan_.jobspec();
    own_hosts_ = most.own_hosts;
    zones_[measure::within] = zones_named(jobspec.within);
    zones_[measure::near] = zones_named(jobspec.near);
    zones_[measure::crowding] = zones_named(jobspec.spread);
    set_limit({limit_from(most.nodes), limit_from(most.cores), limit_from(most.gpus), most_hosts,
               jobspec.within.empty() ? plenty : 1, plenty, jobspec.spread.empty() ? plenty : 0});
}

const Zones* FootprintCounter::zones_named(const std::string& type) {
    const auto id = type.empty() ? std::nullopt : cluster_index_.cluster().find_type(type);
    return id ? &zones_by_type_.try_emplace(*id, cluster_index_, *id).first->second : nullptr;
}

void FootprintCounter::set_limit(const Footprint& limit) {
    limit_ = limit;
    is_limited_ = limit != no_limit;
    if (!is_limited_ && zones_[measure::near] == nullptr)
        return;
    for (const measure::Id id : measure::all)
        varies_[id] = limit[id] != plenty;
    varies_[measure::cores] &= depends_on_placement(cluster_index_.core);
    varies_[measure::gpus] &= depends_on_placement(cluster_index_.gpu);
    varies_[measure::hosts] |= varies_[measure::crowding];
    counts_parts_ = limit[measure::cores] != plenty || limit[measure::gpus] != plenty ||
                    has_parts(zones_[measure::within]) || has_parts(zones_[measure::near]);
    forget();
}

/// It does not if the job only ever takes vertices of the type whole, one by one.
bool FootprintCounter::depends_on_placement(TypeId type) const {
    const TypeSet inside = cluster_index_.found_in(type);
    for (StepId id = Plan::top + 1; id < plan_.size() && type != no_type; ++id) {
        const Step& step = plan_[id];
        const bool whole = step.use == Use::whole || step.needs_idle;
        if (!step.is_slot() &&
            ((step.names & inside) != 0 || (step.type == type && !whole) ||
             (whole && includes(cluster_index_.found_in(step.type), set_of(type)))))
            return true;
    }
    return false;
}

void FootprintCounter::forget() {
    if (record_at_.empty()) {
        record_at_.resize(cluster_index_.cluster().locations().size());
        for (KindId kind = 0; kind < cluster_index_.cluster().kinds().size(); ++kind)
            zeros_ = std::max(zeros_, touched_at + cluster_index_.tables_of_kind(kind).words);
    }
    for (const LocationId location : recorded_)
        record_at_[location] = 0;
    recorded_.clear();
    words_.assign(zeros_, 0);
    edits_.clear();
    footprint_ = {};
    checkpoints_.assign(1, {});
}

const Footprint& FootprintCounter::now() {
    catch_up();
    return footprint_;
}

bool FootprintCounter::is_within(const Footprint& ceiling) {
    return !is_limited_ || std::ranges::equal(now(), ceiling, std::less_equal{});
}

/// Goes back to the last count whose matches all still stand, and counts the ones after them.
void FootprintCounter::catch_up() {
    const std::size_t unchanged = partial_.take_unchanged();
    if (checkpoints_.back().matches > unchanged) {
        while (checkpoints_.back().matches > unchanged)
            checkpoints_.pop_back();
        for (; edits_.size() > checkpoints_.back().edits; edits_.pop_back())
            words_[edits_.back().at] = edits_.back().before;
        footprint_ = checkpoints_.back().footprint;
    }
    const std::vector<Match>& matches = partial_.matches();
    if (checkpoints_.back().matches == matches.size())
        return;
    for (MatchId id = checkpoints_.back().matches; id < matches.size(); ++id)
        if (matches[id].use != Use::slot)
            touch(matches[id],
                  matches[id].use == Use::whole || plan_[partial_.step_of(id)].needs_idle);
    checkpoints_.push_back({matches.size(), edits_.size(), footprint_});
}

void FootprintCounter::touch(const Match& match, bool whole) {
    touch_location(match.location);
    if (counts_parts_) {
        const auto& parts = cluster_index_.tables(match.location).parts;
        for (PartId part = match.begin; !bits::test(touched(match.location), part);
             part = parts[part].parent)
            touch_parts(match.location, part, part + 1);
        if (whole)
            touch_parts(match.location, match.begin + 1, match.end);
    }
    if (whole && match.begin == 0)
        for (LocationId inside = match.location + 1;
             inside < cluster_index_.cluster().location(match.location).end; ++inside) {
            touch_location(inside);
            touch_parts(inside, 1, cluster_index_.tables(inside).size());
        }
}

void FootprintCounter::touch_location(LocationId location) {
    const Cluster& cluster = cluster_index_.cluster();
    for (; location != no_location && !bits::test(touched(location), 0);
         location = cluster.location(location).parent) {
        add_own_cost(location, footprint_);
        set_bits(record_of(location) + touched_at, 1);
        if (const Zones* zones = zones_[measure::crowding];
            zones != nullptr && cluster.is_host(location) && zones->around(location) != no_location)
            set_bits(record_of(zones->around(location)) + has_host_at, 1);
    }
}

void FootprintCounter::touch_parts(LocationId location, PartId begin, PartId end) {
    add_cost(location, begin, end, footprint_);
    const std::size_t bitmap = record_of(location) + touched_at;
    bits::any_word(begin, end, [&](bits::Index word, bits::Word mask) {
        set_bits(bitmap + word, mask);
        return false;
    });
}

void FootprintCounter::set_bits(std::size_t at, bits::Word bits) {
    edits_.push_back({at, words_[at]});
    words_[at] |= bits;
}

std::size_t FootprintCounter::record_of(LocationId location) {
    if (record_at_[location] == 0) {
        record_at_[location] = words_.size();
        recorded_.push_back(location);
        words_.resize(words_.size() + touched_at + cluster_index_.tables(location).words);
    }
    return record_at_[location];
}

const bits::Word* FootprintCounter::touched(LocationId location) const {
    return &words_[record_at_[location] + touched_at];
}

bool FootprintCounter::has_host(LocationId zone) const {
    return words_[record_at_[zone] + has_host_at] != 0;
}

/// Of the location's own vertex, unless that is touched already.
void FootprintCounter::add_own_cost(LocationId location, Footprint& cost) const {
    if (bits::test(touched(location), 0))
        return;
    if (const Zones* zones = zones_[measure::within])
        cost[measure::within] +=
            zones->is_stray(location) ? 2 : zones->around(location) == location;
    if (const Zones* zones = zones_[measure::near])
        cost[measure::near] += zones->is_stray(location) || zones->around(location) == location;
    if (!cluster_index_.cluster().is_host(location))
        return;
    ++cost[measure::hosts];
    cost[measure::nodes] += !std::ranges::binary_search(own_hosts_, location);
    if (const Zones* zones = zones_[measure::crowding])
        cost[measure::crowding] +=
            zones->around(location) == no_location || has_host(zones->around(location));
}

/// Of the untouched parts in [begin, end), which must not include the location's own vertex.
void FootprintCounter::add_cost(LocationId location, PartId begin, PartId end,
                                Footprint& cost) const {
    const auto untouched = [&](const bits::Word* mask) -> Amount {
        return mask == nullptr ? 0 : bits::count(mask, touched(location), begin, end);
    };
    if (!counts_parts_)
        return;
    const LayoutTables& tables = cluster_index_.tables(location);
    // A whole rack holds its hosts that are down too, but their cores are of no use.
    if (!cluster_index_.cluster().kind_of(location).down) {
        cost[measure::cores] += untouched(tables.mask(cluster_index_.core));
        cost[measure::gpus] += untouched(tables.mask(cluster_index_.gpu));
    }
    if (const Zones* zones = zones_[measure::within])
        cost[measure::within] +=
            untouched(zones->parts(location)) + 2 * untouched(zones->stray_parts(location));
    if (const Zones* zones = zones_[measure::near])
        cost[measure::near] += untouched(zones->parts(location));
}

bool FootprintCounter::is_crowded(LocationId location) {
    return cost_of({location, 0})[measure::crowding] > 0;
}

LocationId FootprintCounter::after_zone_if_taken(LocationId location) {
    catch_up();
    const LocationId zone = zones_[measure::crowding]->around(location);
    return zone != no_location && has_host(zone) && cluster_index_.cluster().is_host(location)
               ? cluster_index_.cluster().location(zone).end
               : location + 1;
}

bool FootprintCounter::adds_anything(Vertex vertex) {
    const Footprint cost = cost_of(vertex);
    return is_spread_zone(vertex) ||
           std::ranges::any_of(measure::all, [&](auto id) { return varies_[id] && cost[id] > 0; });
}

bool FootprintCounter::is_spread_zone(Vertex vertex) const {
    return limit_[measure::crowding] == 0 && vertex.part == 0 &&
           zones_[measure::crowding]->around(vertex.location) == vertex.location;
}

Amount FootprintCounter::hosts_allowed_below(Vertex vertex) {
    if (limit_[measure::crowding] != 0 || cluster_index_.cluster().is_host(vertex.location))
        return plenty;
    catch_up();
    const LocationId zone = zones_[measure::crowding]->around(vertex.location);
    return zone == no_location ? plenty : has_host(zone) ? 0 : 1;
}

Footprint FootprintCounter::cost_of(Vertex vertex) {
    catch_up();
    Footprint cost{};
    if (vertex.part == 0)
        add_own_cost(vertex.location, cost);
    else
        add_cost(vertex.location, vertex.part, vertex.part + 1, cost);
    return cost;
}

Footprint FootprintCounter::cost_of_entering(Vertex vertex) {
    catch_up();
    Footprint cost{};
    const auto& parts = cluster_index_.tables(vertex.location).parts;
    for (PartId part = vertex.part; part != 0; part = parts[part].parent)
        add_cost(vertex.location, part, part + 1, cost);
    for (LocationId location = vertex.location; location != no_location;
         location = cluster_index_.cluster().location(location).parent)
        add_own_cost(location, cost);
    return cost;
}

Footprint FootprintCounter::cost_of_subtree(Vertex vertex) {
    catch_up();
    Footprint cost{};
    if (vertex.part != 0) {
        add_cost(vertex.location, vertex.part,
                 cluster_index_.tables(vertex.location).parts[vertex.part].end, cost);
        return cost;
    }
    const LocationId end = cluster_index_.cluster().location(vertex.location).end;
    work_.spend((end - vertex.location) / 4);
    for (LocationId location = vertex.location; location < end; ++location) {
        add_own_cost(location, cost);
        add_cost(location, 1, cluster_index_.tables(location).size(), cost);
    }
    return cost;
}

void FootprintCounter::identify(LocationId location, std::vector<Amount>& key) {
    if (!is_limited_)
        return;
    const Footprint cost = cost_of({location, 0});
    key.insert(key.end(), cost.begin(), cost.end());
    key.insert(key.end(), touched(location),
               touched(location) + cluster_index_.tables(location).words);
}

} // namespace allot::matching
