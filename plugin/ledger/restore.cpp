#include "plugin/ledger/restore.hpp"

#include "plugin/holding/unfolder.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace allot::plugin {
namespace {

/// One allocation on its way back. It takes each thing as it finds it, so that an allocation
/// cannot collide even with itself.
class Restoration {
public:
    Restoration(const SavedMatches& named, ResourceNames& names, Occupancy& occupancy)
        : named_(named), names_(names), cluster_(names.cluster()), occupancy_(occupancy) {
        builder_.next_key = named.empty() ? 1 : named.back().key + 1;
        for (const SavedMatch& match : named)
            if (match.request == leftover)
                has_list_.insert(match.parent);
    }

    /// A host may have been granted whole while another's part of it was missing. If that part is
    /// back, it is owed to the other only once the host is free.
    void take_whole_hosts() {
        for (const SavedMatch& named : named_) {
            if (named.use != Use::whole || !named.is_on_host() || !named.parts.front().empty() ||
                named.lent_until != 0 || has_list_.contains(named.key))
                continue;
            if (const std::optional<LocationId> host = names_.find_location(named);
                host && take({*host, 0, cluster_.part({*host, 0}).end, Use::whole}))
                whole_hosts_.insert(named.key);
        }
    }

    void take_parts() {
        for (const SavedMatch& named : named_)
            rows_.push_back(place(named));
    }

    void draw_from_named_pools() {
        for (Draw& draw : draws_)
            if (draw.named_pool && draw.named->lent_until == 0)
                draw_from(draw, *draw.named_pool);
    }

    /// Pools that have come to feed hosts have moved to the root, where they may have other names.
    void draw_from_feeding_pools() {
        std::optional<std::map<MatchKey, LocationId>> hosts;
        for (Draw& draw : draws_) {
            const FeedsOfType* feeds =
                draw.row.location == 0 ? nullptr : names_.find_feeds(draw.named->type);
            if (feeds == nullptr)
                continue;
            if (!hosts)
                hosts = first_hosts();
            draw.row.location = 0;
            draw.named_pool.reset();
            const auto host = hosts->find(draw.named->parent);
            if (host == hosts->end() || feeds->pool_of[host->second] == 0)
                continue;
            draw.named_pool = feeds->pool_of[host->second];
            if (draw.named->lent_until == 0)
                draw_from(draw, *draw.named_pool);
        }
    }

    /// What is lent comes last: a borrower may have it now, so it is not taken, only limited to
    /// what a pool has beside this allocation's other draws.
    void draw_from_other_pools() {
        for (const bool is_lent : {false, true})
            for (Draw& draw : draws_)
                if (draw.lacking > 0 && (draw.named->lent_until != 0) == is_lent)
                    for (const PartId pool : pools_for(draw))
                        draw_from(draw, pool);
    }

    Restored finish() {
        occupancy_.give_back(taken_);
        for (const Draw& draw : draws_)
            if (draw.lacking > 0)
                note_shortfall(draw);
        drop_empty_matches();
        std::ranges::sort(promise_.missing, {}, &SavedMatch::key);
        forget_mere_containers();
        make_whole_again(cluster_, builder_, listed_);
        builder_.hosts = positions();
        Holding holding(cluster_, std::move(builder_));
        if (promise_.missing.empty() && names_.name(holding) == named_)
            return {std::move(holding), nullptr};
        promise_.matches = named_;
        return {std::move(holding), std::make_shared<const Promise>(std::move(promise_))};
    }

private:
    /// Where a named match has gone, and so where its children go.
    struct Row {
        MatchId match = top_level; ///< its own, or else that of its nearest ancestor
        MatchId cover = top_level; ///< the whole match that is it or holds it
        std::optional<LocationId> location;
    };

    /// An amount that is owed from one location's pools of a type.
    struct Draw {
        const SavedMatch* named;
        Row row; ///< its match has no amount until the first pool gives one
        std::optional<PartId> named_pool;
        Amount lacking;
    };

    Row row_above(const SavedMatch& named) const {
        const auto parent = std::ranges::lower_bound(named_, named.parent, {}, &SavedMatch::key);
        return parent->key == named.parent ? rows_[parent - named_.begin()] : Row{};
    }

    /// By the key of each named match that has a host under it, and 0 for the top level.
    std::map<MatchKey, LocationId> first_hosts() const {
        std::map<MatchKey, LocationId> hosts;
        for (std::size_t index = named_.size(); index-- > 0;) {
            const SavedMatch& named = named_[index];
            if (const std::optional<LocationId> host = rows_[index].location;
                host && named.is_on_host())
                hosts[named.parent] = *host;
            else if (const auto below = hosts.find(named.key); below != hosts.end())
                hosts[named.parent] = below->second;
        }
        return hosts;
    }

    Row place(const SavedMatch& named) {
        Row row = row_above(named);
        row.location = names_.find_location(named);
        if (named.use == Use::slot)
            place_slot(named, row);
        else if (!row.location)
            promise_.missing.push_back(named);
        else if (named.use == Use::drawn)
            place_draw(named, row);
        else
            place_parts(named, row);
        return row;
    }

    std::optional<PartId> first_part(const SavedMatch& named, const Row& row) {
        return row.location ? names_.find_part(*row.location, named, named.parts.front())
                            : std::nullopt;
    }

    Match match_at(const SavedMatch& named, MatchId parent, Vertex vertex) {
        const bool has_label = named.use == Use::slot || !named.label.empty();
        const std::uint32_t label = has_label ? builder_.label_id(named.label, named.use) : 0;
        return {parent,
                named.request,
                named.use,
                label,
                vertex.location,
                vertex.part,
                cluster_.part(vertex).end};
    }

    MatchId add_with_key(const SavedMatch& named, const Match& match) {
        builder_.matches.push_back({match, named.key, 0, named.grant, named.lent_until});
        return builder_.size() - 1;
    }

    /// A slot outlives the vertex that it lay in, since its cores may have moved to another.
    void place_slot(const SavedMatch& named, Row& row) {
        const Vertex vertex{row.location.value_or(0), first_part(named, row).value_or(0)};
        row.match = add_with_key(named, match_at(named, row.match, vertex));
    }

    void place_draw(const SavedMatch& named, Row& row) {
        std::optional<PartId> pool = first_part(named, row);
        if (pool && capacity_of(cluster_, {*row.location, *pool}) == 0)
            pool.reset();
        Row own = row;
        own.match = add_with_key(named, match_at(named, row.match, {*row.location, 0}));
        draws_.push_back({&named, own, pool, named.amount});
    }

    void place_parts(const SavedMatch& named, Row& row) {
        SavedMatch missing = named;
        missing.parts.clear();
        std::vector<Match> runs;
        for (const std::string& path : named.parts) {
            const std::optional<PartId> part = names_.find_part(*row.location, named, path);
            const std::optional<Match> match = part ? take(named, row, *part) : std::nullopt;
            if (!match)
                missing.parts.push_back(path);
            else if (!runs.empty() && continues(runs.back(), *match))
                runs.back().end = match->end;
            else
                runs.push_back(*match);
        }
        if (!missing.parts.empty()) {
            missing.key = runs.empty() ? named.key : builder_.next_key++;
            promise_.missing.push_back(std::move(missing));
        }
        if (runs.empty())
            return;
        row.match = add_with_key(named, runs.front());
        if (runs.front().use == Use::whole && !is_covered(row, runs.front()))
            row.cover = row.match;
        for (const Match& run : std::span(runs).subspan(1))
            extra_.push_back({run, 0, 0, named.grant, named.lent_until});
    }

    bool continues(const Match& run, const Match& next) const {
        return run.use == Use::whole && next.use == Use::whole && run.parent == next.parent &&
               run.end == next.begin &&
               cluster_.part({run.location, run.begin}).parent ==
                   cluster_.part({next.location, next.begin}).parent;
    }

    bool is_covered(const Row& row, const Match& match) const {
        return row.cover != top_level && contains(cluster_, builder_.matches[row.cover], match);
    }

    /// What has moved out of a whole match cannot hang under it, or it would count as held by it.
    void leave_cover(const Row& row, Match& match) const {
        if (row.cover != top_level && builder_.matches[row.cover].location == match.location)
            match.parent = builder_.matches[row.cover].parent;
    }

    std::optional<Match> take(const SavedMatch& named, const Row& row, PartId part) {
        Match match = match_at(named, row.match, {*row.location, part});
        if (is_covered(row, match))
            return match;
        leave_cover(row, match);
        // Where the contents are listed, it is they that were promised.
        if (match.use == Use::whole &&
            (has_list_.contains(named.key) || (part == 0 && !cluster_.is_host(match.location)))) {
            match.use = Use::shared;
            listed_.insert(named.key);
        }
        if (named.lent_until != 0 || whole_hosts_.contains(named.key) ||
            take({match.location, match.begin, match.end, match.use}))
            return match;
        note_contested(match.location);
        return std::nullopt;
    }

    bool take(const Hold& hold) {
        if (!occupancy_.can_take({&hold, 1}))
            return false;
        occupancy_.take({&hold, 1});
        taken_.push_back(hold);
        return true;
    }

    /// The named pool, and then the location's others of that type.
    std::vector<PartId> pools_for(const Draw& draw) const {
        const std::vector<Part>& parts = cluster_.layout_of(*draw.row.location).parts;
        std::vector<PartId> pools;
        std::optional<TypeId> type = cluster_.find_type(draw.named->type);
        if (draw.named_pool) {
            pools.push_back(*draw.named_pool);
            type = type.value_or(parts[*draw.named_pool].type);
        }
        for (PartId id = 1; type && cluster_.types()[*type].is_pool() && id < parts.size(); ++id)
            if (parts[id].type == *type && !parts[id].down && id != draw.named_pool)
                pools.push_back(id);
        return pools;
    }

    void draw_from(Draw& draw, PartId part) {
        const Vertex pool{*draw.row.location, part};
        OwnedMatch& first = builder_.matches[draw.row.match];
        Match match = match_at(*draw.named, row_above(*draw.named).match, pool);
        const bool is_own = is_covered(draw.row, match);
        const bool is_taken = !is_own && draw.named->lent_until == 0;
        const Amount room =
            is_taken ? occupancy_.left_in_pool(pool) : capacity_of(cluster_, pool) - drawn_[pool];
        match.amount = std::min(draw.lacking, room);
        if (match.amount <= 0)
            return;
        if (is_taken)
            take({pool.location, match.begin, match.end, Use::drawn, match.amount});
        if (!is_own)
            leave_cover(draw.row, match);
        drawn_[pool] += match.amount;
        draw.lacking -= match.amount;
        if (first.amount == 0)
            static_cast<Match&>(first) = match;
        else
            extra_.push_back({match, 0, 0, draw.named->grant, draw.named->lent_until});
    }

    void note_shortfall(const Draw& draw) {
        SavedMatch& missing = promise_.missing.emplace_back(*draw.named);
        if (draw.lacking < missing.amount)
            missing.key = builder_.next_key++;
        missing.amount = draw.lacking;
        if (!pools_for(draw).empty())
            note_contested(*draw.row.location);
    }

    void note_contested(LocationId location) {
        if (promise_.contested.empty() || promise_.contested.back() != location)
            promise_.contested.push_back(location);
    }

    /// A slot is missing along with the last of its resources, so that they come back inside it.
    void drop_empty_matches() {
        for (const OwnedMatch& match : extra_)
            builder_.matches.emplace_back(match).key = builder_.next_key++;
        std::vector<bool> keep(builder_.size());
        for (MatchId id = builder_.size(); id-- > 0;) {
            const OwnedMatch& match = builder_.matches[id];
            if (match.use != Use::slot)
                keep[id] = match.use != Use::drawn || match.amount > 0;
            else if (!keep[id])
                promise_.missing.push_back(
                    *std::ranges::lower_bound(named_, match.key, {}, &SavedMatch::key));
            if (keep[id] && match.parent != top_level)
                keep[match.parent] = true;
        }
        builder_.keep_only(keep);
    }

    /// A socket or rack is not missed if what was held in it has been found elsewhere.
    void forget_mere_containers() {
        if (promise_.missing.empty())
            return;
        std::set<MatchKey> above_found;
        for (std::size_t index = named_.size(); index-- > 0;)
            if (const SavedMatch& named = named_[index];
                above_found.contains(named.key) ||
                std::ranges::binary_search(builder_.matches, named.key, {}, &OwnedMatch::key))
                above_found.insert(named.parent);
        std::map<MatchKey, MatchKey> parents_of_forgotten;
        for (SavedMatch& match : promise_.missing) {
            if (const auto parent = parents_of_forgotten.find(match.parent);
                parent != parents_of_forgotten.end())
                match.parent = parent->second;
            const bool is_host = match.is_on_host() && match.parts.front().empty();
            if (above_found.contains(match.key) && !is_host &&
                (match.use == Use::shared || has_list_.contains(match.key)))
                parents_of_forgotten[match.key] = match.parent;
        }
        std::erase_if(promise_.missing, [&](const SavedMatch& match) {
            return parents_of_forgotten.contains(match.key);
        });
    }

    /// A host that is missing keeps its position too.
    std::vector<HostPosition> positions() const {
        std::vector<HostPosition> positions;
        for (std::size_t index = 0; index < named_.size(); ++index)
            if (const HostPosition host{rows_[index].location.value_or(no_location),
                                        named_[index].position};
                named_[index].is_on_host() && (positions.empty() || positions.back() != host))
                positions.push_back(host);
        return positions;
    }

    const SavedMatches& named_;
    ResourceNames& names_;
    const Cluster& cluster_;
    Occupancy& occupancy_;
    std::set<MatchKey> has_list_;    ///< named matches with leftovers under them
    std::set<MatchKey> whole_hosts_; ///< named matches that are taken already
    std::vector<Row> rows_;
    std::vector<Draw> draws_;
    HoldingBuilder builder_;
    std::vector<OwnedMatch> extra_; ///< further pieces of named matches, which need new keys
    std::set<MatchKey> listed_;     ///< whole matches that were taken as shared
    std::vector<Hold> taken_;
    std::map<Vertex, Amount> drawn_;
    Promise promise_;
};

} // namespace

std::vector<Restored> restore(std::span<const SavedMatches* const> allocations,
                              ResourceNames& names, Occupancy& occupancy) {
    std::vector<Restoration> restorations;
    restorations.reserve(allocations.size());
    for (const SavedMatches* named : allocations)
        restorations.emplace_back(*named, names, occupancy);
    // Each step is done for all before the next, so that a draw that could go elsewhere never
    // takes what another allocation has by name.
    for (const auto step :
         {&Restoration::take_whole_hosts, &Restoration::take_parts,
          &Restoration::draw_from_named_pools, &Restoration::draw_from_feeding_pools,
          &Restoration::draw_from_other_pools})
        for (Restoration& restoration : restorations)
            (restoration.*step)();

    std::vector<Restored> restored;
    restored.reserve(restorations.size());
    for (Restoration& restoration : restorations)
        restored.push_back(restoration.finish());
    return restored;
}

} // namespace allot::plugin
