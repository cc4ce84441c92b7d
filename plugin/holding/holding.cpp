#include "plugin/holding/holding.hpp"

namespace allot::plugin {
namespace {

Placement due_at(const OwnedResources& owned, Time due) {
    std::vector<bool> keep(owned.size());
    for (MatchId id = 0; id < owned.size(); ++id)
        keep[id] = owned.lent_until[id] == due;
    return owned.filtered(keep).placement;
}

} // namespace

Holding::Holding(const Cluster& cluster, OwnedResources owned)
    : owned_(std::move(owned)), holds_(sorted_holds(cluster, owned_.placement)),
      size_(size_of(cluster, holds_)) {
    std::set<Time> dues;
    for (const Time due : owned_.lent_until)
        if (due != 0)
            dues.insert(due);
    if (dues.empty())
        return;
    for (const Time due : dues)
        loans_.push_back({due, sorted_holds(cluster, due_at(owned_, due))});
    held_ = due_at(owned_, 0);
    holds_ = sorted_holds(cluster, held_);
}

Holding Holding::extended(const Cluster& cluster, const Placement& more) const {
    OwnedResources owned = owned_;
    owned.append(more);
    return {cluster, std::move(owned)};
}

Holding Holding::released(const Cluster& cluster, const Cut& cut) const {
    OwnedResources owned = owned_;
    std::vector<bool> keep = choose(cluster, owned, cut);
    keep.flip();
    // What is lent needs the matches above it to come back to.
    for (MatchId id = owned.size(); id-- > 0;) {
        const MatchId parent = owned.placement.matches[id].parent;
        if (keep[id] && parent != top_level && !keep[parent]) {
            keep[parent] = true;
            owned.lent_until[parent] = owned.lent_until[id];
        }
    }
    return {cluster, owned.filtered(keep)};
}

Holding Holding::lent(const Cluster& cluster, const Cut& cut, Time due) const {
    OwnedResources owned = owned_;
    const std::vector<bool> chosen = choose(cluster, owned, cut);
    for (MatchId id = 0; id < owned.size(); ++id)
        if (chosen[id])
            owned.lent_until[id] = due;
    return {cluster, std::move(owned)};
}

Holding Holding::reacquired(const Cluster& cluster, Cut cut) const {
    cut.of_loans = true;
    OwnedResources owned = owned_;
    std::vector<bool> chosen = choose(cluster, owned, cut);
    for (MatchId id = owned.size(); id-- > 0;) {
        if (!chosen[id])
            continue;
        owned.lent_until[id] = 0;
        if (const MatchId parent = owned.placement.matches[id].parent; parent != top_level)
            chosen[parent] = true;
    }
    return {cluster, owned.with_cores_rejoined(cluster)};
}

} // namespace allot::plugin
