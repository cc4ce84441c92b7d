#include "matcher/write/holdings.hpp"

#include "matcher/write/match_tree.hpp"
#include "matcher/write/tally.hpp"

#include <algorithm>
#include <unordered_map>

namespace allot {
namespace {

/// For each site, how many others the request names before it.
class SiteOrder {
public:
    SiteOrder(const Cluster& cluster, const Placement& placement)
        : cluster_(cluster), placement_(placement), tree_(placement) {
        visit(top_level);
    }

    std::size_t position(SiteId site) const { return positions_.at(site); }

private:
    void visit(MatchId parent) {
        for (const MatchId id : tree_.children(parent)) {
            const Match& match = placement_.matches[id];
            visit(id);
            const bool with_sites = match.use == Use::whole && match.begin == 0;
            const SiteId end = with_sites ? cluster_.site(match.site).end : match.site + 1;
            for (SiteId site = match.site; site < end; ++site)
                positions_.try_emplace(site, positions_.size());
        }
    }

    const Cluster& cluster_;
    const Placement& placement_;
    MatchTree tree_;
    std::unordered_map<SiteId, std::size_t> positions_;
};

} // namespace

Holdings holdings_of(const Cluster& cluster, const Placement& placement) {
    Tally tally = tally_of(cluster, placement, holds_of(cluster, placement), Cpusets::gather);
    if (tally.hosts.size() > 1) {
        const SiteOrder order(cluster, placement);
        std::ranges::sort(tally.hosts, {},
                          [&](const Tally::Host& host) { return order.position(host.site); });
    }
    Holdings holdings{.outside = std::move(tally.outside), .slots = tally.slots};
    holdings.hosts.reserve(tally.hosts.size());
    for (const Tally::Host& host : tally.hosts)
        holdings.hosts.push_back({host.site, host.whole, tally.shares[host.share]});
    return holdings;
}

} // namespace allot
