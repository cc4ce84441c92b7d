#include "matcher/write/hosts.hpp"

#include "matcher/write/match_tree.hpp"

#include <algorithm>
#include <unordered_set>

namespace allot {
namespace {

bool is_up_host(const Cluster& cluster, LocationId location) {
    return cluster.is_host(location) && !cluster.kind_of(location).down;
}

class HostLister {
public:
    HostLister(const Cluster& cluster, const Placement& placement)
        : cluster_(cluster), placement_(placement), tree_(placement) {}

    std::vector<LocationId> list() && {
        visit(top_level);
        return std::move(hosts_);
    }

private:
    void visit(MatchId parent) {
        for (const MatchId id : tree_.children(parent)) {
            const Match& match = placement_.matches[id];
            visit(id);
            const bool with_locations = match.use == Use::whole && match.begin == 0;
            const LocationId end =
                with_locations ? cluster_.location(match.location).end : match.location + 1;
            for (LocationId location = match.location; location < end && match.use != Use::slot;
                 ++location)
                if (is_up_host(cluster_, location) && listed_.insert(location).second)
                    hosts_.push_back(location);
        }
    }

    const Cluster& cluster_;
    const Placement& placement_;
    MatchTree tree_;
    std::unordered_set<LocationId> listed_;
    std::vector<LocationId> hosts_;
};

} // namespace

std::vector<LocationId> hosts_of(const Cluster& cluster, const Placement& placement) {
    const std::vector<Match>& matches = placement.matches;
    const auto is_on_the_first_location = [&](const Match& match) {
        return match.location == matches[0].location;
    };
    if (!matches.empty() && is_up_host(cluster, matches[0].location) &&
        std::ranges::all_of(matches, is_on_the_first_location))
        return {matches[0].location};
    return HostLister(cluster, placement).list();
}

} // namespace allot
