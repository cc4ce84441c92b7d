#pragma once

#include "matcher/search/search.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace allot::matching {

/// The lowest member of a class, from `from` on, that is not in `atypical`; or no_site.
inline SiteId next_typical(const SiteClass& sites, std::span<const SiteId> atypical, SiteId from) {
    SiteId site = sites.members().next(from);
    while (site != no_site && std::ranges::binary_search(atypical, site))
        site = sites.members().next(site + 1);
    return site;
}

/// The classes of hosts, then of groups, that a step may land on.
inline std::array<ClassIndex::Entries, 2> classes_for(const Search& search, const Step& step) {
    return {search.targets.may_be_on_hosts(step) ? search.classes().hosts() : ClassIndex::Entries{},
            search.targets.may_be_on_groups(step) ? search.classes().groups()
                                                  : ClassIndex::Entries{}};
}

/// Calls `visit(site, count)` so as to account once for each site inside `group` that `step` may
/// land on. Below the root, one site stands for `count` that neither counting nor the filters in
/// `context` can tell apart, which makes the cost that of the classes and not of the machine.
template <class Visit>
void for_each_like_site(Search& search, StepId step, StepId context, SiteId group, Visit visit) {
    if (group != 0) {
        const SiteId end = search.cluster.site(group).end;
        search.work.spend(end - group);
        for (SiteId site = group + 1; site < end; ++site)
            visit(site, 1);
        return;
    }
    const std::span<const SiteId> atypical = search.targets.atypical(context);
    std::map<ClassId, Amount> visited;
    for (const SiteId site : atypical) {
        search.work.spend();
        ++visited[search.classes().id_of(site)];
        visit(site, 1);
    }
    for (const ClassIndex::Entries entries : classes_for(search, search.plan[step])) {
        search.work.spend(entries.size());
        for (const ClassIndex::Entry& entry : entries) {
            const SiteClass& sites = search.classes()[entry.id];
            const auto seen = visited.find(entry.id);
            const Amount count =
                Amount(sites.members().size()) - (seen == visited.end() ? 0 : seen->second);
            if (count > 0)
                visit(next_typical(sites, atypical, 0), count);
        }
    }
}

} // namespace allot::matching
