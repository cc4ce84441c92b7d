#include "plugin/holding/unfolder.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <span>

namespace allot::plugin {
namespace {

/// The first vertex after `vertex` and all that is inside it.
Vertex past(const Cluster& cluster, Vertex vertex) {
    return vertex.part == 0 ? Vertex{cluster.location(vertex.location).end, 0}
                            : Vertex{vertex.location, cluster.part(vertex).end};
}

bool any_between(const std::set<Vertex>& vertices, Vertex first, Vertex past_last) {
    const auto found = vertices.lower_bound(first);
    return found != vertices.end() && *found < past_last;
}

bool any_inside(const Cluster& cluster, const std::set<Vertex>& vertices, Vertex vertex) {
    return any_between(vertices, {vertex.location, vertex.part + 1}, past(cluster, vertex));
}

bool is_core(const Cluster& cluster, Vertex vertex) {
    return cluster.part(vertex).type == cluster.known().core;
}

bool needs_list(const Cluster& cluster, const HoldingBuilder& builder, const Match& match) {
    if (match.use != Use::whole)
        return false;
    if (match.begin == 0)
        return !cluster.is_host(match.location);
    const Vertex first{match.location, match.begin};
    if (cluster.part(first).end == match.begin + 1 || is_core(cluster, first))
        return false;
    for (MatchId id = match.parent; id != top_level; id = builder.matches[id].parent)
        if (const Match& above = builder.matches[id];
            above.use == Use::whole && above.begin == 0 && cluster.is_host(above.location))
            return false;
    return true;
}

} // namespace

bool is_of_group(const Cluster& cluster, const Match& match) {
    return match.begin == 0 && cluster.location(match.location).end > match.location + 1;
}

/// What the matches under a whole one already hold.
struct Unfolder::Accounted {
    const std::set<Vertex>& apart;
    std::set<Vertex> touched;
    std::set<Vertex> whole;
    std::map<Vertex, Amount> drawn;
};

Unfolder::Unfolder(const Cluster& cluster, HoldingBuilder& builder)
    : cluster_(cluster), builder_(builder), children_(builder.size()) {
    for (MatchId id = 0; id < builder.size(); ++id)
        if (const MatchId parent = builder.matches[id].parent; parent != top_level)
            children_[parent].push_back(id);
}

void Unfolder::separate(const std::set<Vertex>& vertices) {
    for (MatchId id = 0; id < builder_.size(); ++id) {
        const Match match = builder_.matches[id];
        const Vertex first{match.location, match.begin};
        if (match.use != Use::whole || !any_between(vertices, first, {match.location, match.end}))
            continue;
        split_run(id);
        if (any_inside(cluster_, vertices, first))
            open(id, vertices);
    }
}

void Unfolder::uncover(MatchId id) {
    const MatchId parent = builder_.matches[id].parent;
    if (parent == top_level)
        return;
    uncover(parent);
    if (builder_.matches[parent].use == Use::whole)
        open(parent, {});
}

void Unfolder::split_amount(MatchId id, Amount amount) {
    OwnedMatch piece = builder_.matches[id];
    piece.amount = amount;
    builder_.matches[id].amount -= amount;
    add(piece, piece.lent_until);
    builder_.matches.back().grant = piece.grant;
}

bool Unfolder::list_contents(MatchId id) {
    split_run(id);
    const MatchId first_added = builder_.size();
    add_leftovers(id, {});
    return std::ranges::any_of(std::span(builder_.matches).subspan(first_added),
                               [](const Match& match) { return match.use != Use::shared; });
}

void Unfolder::split_run(MatchId id) {
    Match piece = builder_.matches[id];
    const PartId end = piece.end;
    piece.end = builder_.matches[id].end = cluster_.part({piece.location, piece.begin}).end;
    while (piece.end < end) {
        piece.begin = piece.end;
        piece.end = cluster_.part({piece.location, piece.begin}).end;
        add(piece, builder_.matches[id].lent_until);
    }
}

void Unfolder::open(MatchId id, const std::set<Vertex>& apart) {
    builder_.matches[id].use = Use::shared;
    // A group's contents were listed when it was granted, and its other hosts may not be here.
    if (!is_of_group(cluster_, builder_.matches[id]))
        add_leftovers(id, apart);
}

void Unfolder::add_leftovers(MatchId id, const std::set<Vertex>& apart) {
    Accounted accounted{apart};
    for (std::vector<MatchId> below = children_[id]; !below.empty();) {
        const MatchId next = below.back();
        below.pop_back();
        below.insert(below.end(), children_[next].begin(), children_[next].end());
        const Match& match = builder_.matches[next];
        Vertex vertex{match.location, match.begin};
        if (match.use != Use::slot)
            accounted.touched.insert(vertex);
        if (match.use == Use::drawn)
            accounted.drawn[vertex] += match.amount;
        if (match.use == Use::whole)
            for (; vertex.part < match.end; vertex.part = cluster_.part(vertex).end)
                accounted.whole.insert(vertex);
    }
    fill(accounted, {builder_.matches[id].location, builder_.matches[id].begin}, id);
}

void Unfolder::fill(const Accounted& accounted, Vertex vertex, MatchId parent) {
    const std::vector<Part>& parts = cluster_.layout_of(vertex.location).parts;
    for (PartId part = vertex.part + 1; part < parts[vertex.part].end; part = parts[part].end)
        fill_child(accounted, {vertex.location, part}, parent);
    if (vertex.part != 0)
        return;
    const std::vector<Location>& locations = cluster_.locations();
    for (LocationId location = vertex.location + 1; location < locations[vertex.location].end;
         location = locations[location].end)
        fill_child(accounted, {location, 0}, parent);
}

void Unfolder::fill_child(const Accounted& accounted, Vertex child, MatchId parent) {
    if (accounted.whole.contains(child))
        return;
    const Part& part = cluster_.part(child);
    const Time due = builder_.matches[parent].lent_until;
    Match match{parent, leftover, Use::whole, 0, child.location, child.part, part.end};
    // A pool is held by amount, which still means something if the pool is later redivided.
    if (const auto drawn = accounted.drawn.find(child);
        drawn != accounted.drawn.end() || (part.size > 0 && !part.down)) {
        match.use = Use::drawn;
        match.amount =
            capacity_of(cluster_, child) - (drawn == accounted.drawn.end() ? 0 : drawn->second);
        if (match.amount > 0)
            add(match, due);
    } else if (any_between(accounted.touched, child, past(cluster_, child)) ||
               any_inside(cluster_, accounted.apart, child)) {
        // A location gets a match of its own so that its leftovers go when it does, and a core so
        // that it can be made whole again.
        match.use = Use::shared;
        fill(accounted, child,
             child.part == 0 || is_core(cluster_, child) ? add(match, due) : parent);
    } else {
        add(match, due);
    }
}

MatchId Unfolder::add(Match match, Time lent_until) {
    if (match.parent != top_level)
        children_[match.parent].push_back(builder_.size());
    children_.emplace_back();
    return builder_.add(match, lent_until);
}

void list_contents_of_wholes(const Cluster& cluster, HoldingBuilder& builder, MatchKey first_key) {
    std::optional<Unfolder> unfolder; // few grants need one
    for (MatchId id = 0; id < builder.size(); ++id) {
        if (builder.matches[id].key < first_key ||
            !needs_list(cluster, builder, builder.matches[id]))
            continue;
        if (!unfolder)
            unfolder.emplace(cluster, builder);
        unfolder->list_contents(id);
    }
}

void make_whole_again(const Cluster& cluster, HoldingBuilder& builder,
                      const std::set<MatchKey>& keys) {
    if (keys.empty())
        return;
    HoldingBuilder trial = builder;
    Unfolder unfolder(cluster, trial);
    std::vector<bool> is_spoilt(builder.size());
    for (MatchId id = builder.size(); id-- > 0;) {
        OwnedMatch& match = builder.matches[id];
        const bool is_candidate = keys.contains(match.key);
        if (is_candidate && !is_spoilt[id] && !unfolder.list_contents(id))
            match.use = Use::whole;
        const bool has_failed = is_candidate && match.use != Use::whole;
        for (MatchId above = match.parent; above != top_level;
             above = builder.matches[above].parent)
            if (has_failed ||
                (match.use != Use::slot && !contains(cluster, builder.matches[above], match)))
                is_spoilt[above] = true;
    }
}

} // namespace allot::plugin
