#include "plugin/holding/owned_resources.hpp"

#include "matcher/text/limits.hpp"

#include <algorithm>
#include <map>

namespace allot::plugin {
namespace {

/// What was left over was never asked for, so it comes after every request.
constexpr std::uint32_t leftover = limits::requests;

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

} // namespace

OwnedResources::OwnedResources(Placement held) : placement(std::move(held)), lent_until(size()) {}

MatchId OwnedResources::add(const Match& match, Time due) {
    placement.matches.push_back(match);
    lent_until.push_back(due);
    return size() - 1;
}

void OwnedResources::append(const Placement& more) {
    std::vector<std::uint32_t> labels;
    for (const std::string& label : more.labels) {
        labels.push_back(std::ranges::find(placement.labels, label) - placement.labels.begin());
        if (labels.back() == placement.labels.size())
            placement.labels.push_back(label);
    }
    std::uint32_t first_request = 0;
    for (const Match& match : placement.matches)
        if (match.parent == top_level)
            first_request = std::max(first_request, match.request + 1);

    const MatchId first_id = size();
    for (Match match : more.matches) {
        if (match.parent == top_level)
            match.request += first_request;
        else
            match.parent += first_id;
        if (match.use == Use::slot)
            match.label = labels[match.label];
        add(match, 0);
    }
}

OwnedResources OwnedResources::filtered(const std::vector<bool>& keep) const {
    OwnedResources kept;
    kept.placement.labels = placement.labels;
    std::vector<MatchId> nearest(size());
    for (MatchId id = 0; id < size(); ++id) {
        Match match = placement.matches[id];
        if (match.parent != top_level)
            match.parent = nearest[match.parent];
        nearest[id] = keep[id] ? kept.add(match, lent_until[id]) : match.parent;
    }
    return kept;
}

OwnedResources OwnedResources::with_cores_rejoined(const Cluster& cluster) const {
    std::vector<PartId> parts_back(size());
    for (MatchId id = 0; id < size(); ++id)
        if (const Match& match = placement.matches[id]; match.request == leftover &&
                                                        match.parent != top_level &&
                                                        match.use == Use::whole && !is_lent(id))
            parts_back[match.parent] += match.end - match.begin;

    OwnedResources joined = *this;
    std::vector<bool> is_joined(size());
    std::vector<bool> keep(size());
    for (MatchId id = 0; id < size(); ++id) {
        Match& match = joined.placement.matches[id];
        is_joined[id] = parts_back[id] > 0 && parts_back[id] == match.end - match.begin - 1 &&
                        is_core(cluster, {match.location, match.begin});
        if (is_joined[id])
            match.use = Use::whole;
        keep[id] = match.parent == top_level || !is_joined[match.parent];
    }
    return joined.filtered(keep);
}

/// What the matches under a whole one already account for.
struct Unfolder::Opening {
    const std::set<Vertex>& apart;
    std::set<Vertex> touched;
    std::set<Vertex> whole;
    std::map<Vertex, Amount> drawn;
};

Unfolder::Unfolder(const Cluster& cluster, OwnedResources& owned)
    : cluster_(cluster), owned_(owned), children_(owned.size()) {
    for (MatchId id = 0; id < owned.size(); ++id)
        if (const MatchId parent = owned.placement.matches[id].parent; parent != top_level)
            children_[parent].push_back(id);
}

void Unfolder::separate_locations() {
    for (MatchId id = 0; id < owned_.size(); ++id) {
        const Match& match = owned_.placement.matches[id];
        if (match.use == Use::whole && match.begin == 0 &&
            cluster_.location(match.location).end > match.location + 1)
            open(id, {});
    }
}

void Unfolder::separate(const std::set<Vertex>& vertices) {
    for (MatchId id = 0; id < owned_.size(); ++id) {
        const Match match = owned_.placement.matches[id];
        const Vertex first{match.location, match.begin};
        if (match.use != Use::whole || !any_between(vertices, first, {match.location, match.end}))
            continue;
        split_run(id);
        if (any_inside(cluster_, vertices, first))
            open(id, vertices);
    }
}

void Unfolder::uncover(MatchId id) {
    const MatchId parent = owned_.placement.matches[id].parent;
    if (parent == top_level)
        return;
    uncover(parent);
    if (owned_.placement.matches[parent].use == Use::whole)
        open(parent, {});
}

void Unfolder::split_run(MatchId id) {
    Match piece = owned_.placement.matches[id];
    const PartId end = piece.end;
    piece.end = owned_.placement.matches[id].end = cluster_.part({piece.location, piece.begin}).end;
    while (piece.end < end) {
        piece.begin = piece.end;
        piece.end = cluster_.part({piece.location, piece.begin}).end;
        add(piece, owned_.lent_until[id]);
    }
}

void Unfolder::open(MatchId id, const std::set<Vertex>& apart) {
    Opening opening{apart};
    for (std::vector<MatchId> below = children_[id]; !below.empty();) {
        const MatchId next = below.back();
        below.pop_back();
        below.insert(below.end(), children_[next].begin(), children_[next].end());
        const Match& match = owned_.placement.matches[next];
        Vertex vertex{match.location, match.begin};
        if (match.use != Use::slot)
            opening.touched.insert(vertex);
        if (match.use == Use::drawn)
            opening.drawn[vertex] += match.amount;
        if (match.use == Use::whole)
            for (; vertex.part < match.end; vertex.part = cluster_.part(vertex).end)
                opening.whole.insert(vertex);
    }
    Match& match = owned_.placement.matches[id];
    match.use = Use::shared;
    fill(opening, {match.location, match.begin}, id);
}

void Unfolder::fill(const Opening& opening, Vertex vertex, MatchId parent) {
    const std::vector<Part>& parts = cluster_.layout_of(vertex.location).parts;
    for (PartId part = vertex.part + 1; part < parts[vertex.part].end; part = parts[part].end)
        fill_child(opening, {vertex.location, part}, parent);
    if (vertex.part != 0)
        return;
    const std::vector<Location>& locations = cluster_.locations();
    for (LocationId location = vertex.location + 1; location < locations[vertex.location].end;
         location = locations[location].end)
        fill_child(opening, {location, 0}, parent);
}

void Unfolder::fill_child(const Opening& opening, Vertex child, MatchId parent) {
    if (opening.whole.contains(child))
        return;
    const Part& part = cluster_.part(child);
    const Time due = owned_.lent_until[parent];
    Match match{parent, leftover, Use::whole, 0, child.location, child.part, part.end};
    if (const auto drawn = opening.drawn.find(child); drawn != opening.drawn.end()) {
        match.use = Use::drawn;
        match.amount = part.size - drawn->second;
        if (match.amount > 0)
            add(match, due);
    } else if (any_between(opening.touched, child, past(cluster_, child)) ||
               any_inside(cluster_, opening.apart, child)) {
        // A location gets a match of its own so that its leftovers go when it does, and a core so
        // that it can be made whole again.
        match.use = Use::shared;
        fill(opening, child,
             child.part == 0 || is_core(cluster_, child) ? add(match, due) : parent);
    } else {
        add(match, due);
    }
}

MatchId Unfolder::add(Match match, Time due) {
    if (match.parent != top_level)
        children_[match.parent].push_back(owned_.size());
    children_.emplace_back();
    return owned_.add(match, due);
}

} // namespace allot::plugin
