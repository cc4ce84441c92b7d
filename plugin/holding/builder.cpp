#include "plugin/holding/builder.hpp"

#include "matcher/jobspec/jobspec.hpp"

namespace allot::plugin {

Amount capacity_of(const Cluster& cluster, Vertex vertex) {
    const Part& part = cluster.part(vertex);
    return part.type == cluster.known().gpu && part.size == 0 ? whole_gpu : part.size;
}

bool contains(const Cluster& cluster, const Match& outer, const Match& inner) {
    if (inner.location == outer.location)
        return outer.begin <= inner.begin && inner.end <= outer.end;
    return outer.begin == 0 && outer.location < inner.location &&
           inner.location < cluster.location(outer.location).end;
}

std::uint32_t HoldingBuilder::label_id(const std::string& label, Use use) {
    // Only slots may use index 0.
    for (std::uint32_t id = use == Use::slot ? 0 : 1;; ++id) {
        if (id >= labels.size())
            labels.resize(id + 1, label);
        if (labels[id] == label)
            return id;
    }
}

MatchId HoldingBuilder::add(const Match& match, Time lent_until) {
    const MatchKey parent_key = match.parent == top_level ? 0 : matches[match.parent].key;
    matches.push_back({match, next_key++, parent_key, 0, lent_until});
    return size() - 1;
}

void HoldingBuilder::append(const Placement& grant, std::uint32_t first_request) {
    std::vector<std::uint32_t> slot_labels;
    slot_labels.reserve(grant.labels.size());
    for (const std::string& label : grant.labels)
        slot_labels.push_back(label_id(label, Use::slot));

    const MatchId first_id = size();
    matches.reserve(first_id + grant.matches.size());
    for (Match match : grant.matches) {
        if (match.parent == top_level)
            match.request += first_request;
        else
            match.parent += first_id;
        if (match.use == Use::slot)
            match.label = slot_labels[match.label];
        else if (match.has_label())
            match.label = label_id(grant.labels[match.label], match.use);
        add(match, 0);
        if (match.parent == top_level)
            matches.back().grant = matches[first_id].key;
    }
}

void HoldingBuilder::keep_only(const std::vector<bool>& keep) {
    std::vector<MatchId> nearest_kept(size());
    MatchId kept = 0;
    for (MatchId id = 0; id < size(); ++id) {
        OwnedMatch match = matches[id];
        if (match.parent != top_level)
            match.parent = nearest_kept[match.parent];
        match.parent_key = match.parent == top_level ? 0 : matches[match.parent].key;
        nearest_kept[id] = keep[id] ? kept : match.parent;
        if (keep[id])
            matches[kept++] = match;
    }
    matches.resize(kept);
}

void HoldingBuilder::rejoin_cores(const Cluster& cluster) {
    std::vector<PartId> parts_back(size());
    for (const OwnedMatch& match : matches)
        if (match.is_leftover() && match.use == Use::whole && match.lent_until == 0)
            parts_back[match.parent] += match.end - match.begin;

    std::vector<bool> is_joined(size());
    std::vector<bool> keep(size());
    for (MatchId id = 0; id < size(); ++id) {
        OwnedMatch& match = matches[id];
        is_joined[id] = parts_back[id] > 0 && parts_back[id] == match.end - match.begin - 1 &&
                        cluster.part({match.location, match.begin}).type == cluster.known().core;
        if (is_joined[id])
            match.use = Use::whole;
        keep[id] = match.parent == top_level || !is_joined[match.parent];
    }
    keep_only(keep);
}

} // namespace allot::plugin
