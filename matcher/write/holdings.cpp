#include "matcher/write/holdings.hpp"

#include "matcher/write/match_tree.hpp"
#include "matcher/write/tally.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace allot {
namespace {

bool is_up_host(const Cluster& cluster, SiteId site) {
    return cluster.is_host(site) && !cluster.kind_of(site).down;
}

class HostLister {
public:
    HostLister(const Cluster& cluster, const Placement& placement)
        : cluster_(cluster), placement_(placement), tree_(placement) {}

    std::vector<SiteId> list() && {
        visit(top_level);
        return std::move(hosts_);
    }

private:
    void visit(MatchId parent) {
        for (const MatchId id : tree_.children(parent)) {
            const Match& match = placement_.matches[id];
            visit(id);
            const bool with_sites = match.use == Use::whole && match.begin == 0;
            const SiteId end = with_sites ? cluster_.site(match.site).end : match.site + 1;
            for (SiteId site = match.site; site < end && match.use != Use::slot; ++site)
                if (is_up_host(cluster_, site) && listed_.insert(site).second)
                    hosts_.push_back(site);
        }
    }

    const Cluster& cluster_;
    const Placement& placement_;
    MatchTree tree_;
    std::unordered_set<SiteId> listed_;
    std::vector<SiteId> hosts_;
};

} // namespace

std::vector<SiteId> hosts_of(const Cluster& cluster, const Placement& placement) {
    const std::vector<Match>& matches = placement.matches;
    const auto is_on_the_first_site = [&](const Match& match) {
        return match.site == matches[0].site;
    };
    if (!matches.empty() && is_up_host(cluster, matches[0].site) &&
        std::ranges::all_of(matches, is_on_the_first_site))
        return {matches[0].site};
    return HostLister(cluster, placement).list();
}

Holdings holdings_of(const Cluster& cluster, const Placement& placement, Cpusets cpusets) {
    Tally tally = tally_of(cluster, placement, holds_of(cluster, placement), cpusets);
    if (tally.hosts.size() > 1) {
        std::unordered_map<SiteId, std::size_t> positions;
        for (const SiteId host : hosts_of(cluster, placement))
            positions.emplace(host, positions.size());
        std::ranges::sort(tally.hosts, {},
                          [&](const Tally::Host& host) { return positions.at(host.site); });
    }

    Holdings holdings{.outside = std::move(tally.outside), .slots = tally.slots};
    holdings.hosts.reserve(tally.hosts.size());
    for (const Tally::Host& host : tally.hosts)
        holdings.hosts.push_back({host.site, host.whole, tally.shares[host.share]});
    return holdings;
}

} // namespace allot
