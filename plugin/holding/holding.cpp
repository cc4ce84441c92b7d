#include "plugin/holding/holding.hpp"

namespace allot::plugin {
namespace {

Placement due_at(const Estate& estate, Time due) {
    std::vector<bool> keep(estate.size());
    for (MatchId id = 0; id < estate.size(); ++id)
        keep[id] = estate.lent_until[id] == due;
    return estate.filtered(keep).placement;
}

} // namespace

Holding::Holding(const Cluster& cluster, Estate estate)
    : estate_(std::move(estate)), holds_(sorted_holds(cluster, estate_.placement)),
      size_(size_of(cluster, holds_)) {
    std::set<Time> dues;
    for (const Time due : estate_.lent_until)
        if (due != 0)
            dues.insert(due);
    if (dues.empty())
        return;
    for (const Time due : dues)
        loans_.push_back({due, sorted_holds(cluster, due_at(estate_, due))});
    held_ = due_at(estate_, 0);
    holds_ = sorted_holds(cluster, held_);
}

Holding Holding::extended(const Cluster& cluster, const Placement& more) const {
    Estate estate = estate_;
    estate.append(more);
    return {cluster, std::move(estate)};
}

Holding Holding::released(const Cluster& cluster, const Cut& cut) const {
    Estate estate = estate_;
    std::vector<bool> keep = choose(cluster, estate, cut);
    keep.flip();
    // What is lent needs the matches above it to come back to.
    for (MatchId id = estate.size(); id-- > 0;) {
        const MatchId parent = estate.placement.matches[id].parent;
        if (keep[id] && parent != top_level && !keep[parent]) {
            keep[parent] = true;
            estate.lent_until[parent] = estate.lent_until[id];
        }
    }
    return {cluster, estate.filtered(keep)};
}

Holding Holding::lent(const Cluster& cluster, const Cut& cut, Time due) const {
    Estate estate = estate_;
    const std::vector<bool> chosen = choose(cluster, estate, cut);
    for (MatchId id = 0; id < estate.size(); ++id)
        if (chosen[id])
            estate.lent_until[id] = due;
    return {cluster, std::move(estate)};
}

Holding Holding::reacquired(const Cluster& cluster, Cut cut) const {
    cut.of_loans = true;
    Estate estate = estate_;
    std::vector<bool> chosen = choose(cluster, estate, cut);
    for (MatchId id = estate.size(); id-- > 0;) {
        if (!chosen[id])
            continue;
        estate.lent_until[id] = 0;
        if (const MatchId parent = estate.placement.matches[id].parent; parent != top_level)
            chosen[parent] = true;
    }
    return {cluster, estate.with_cores_rejoined(cluster)};
}

} // namespace allot::plugin
