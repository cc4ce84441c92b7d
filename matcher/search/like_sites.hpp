#pragma once

#include "matcher/search/search.hpp"

#include <algorithm>
#include <map>

namespace allot::matching {

/// The lowest member of a class, from `from` on, that is not in `atypical`; or no_site.
inline SiteId next_typical(const SiteClass& sites, std::span<const SiteId> atypical, SiteId from) {
    SiteId site = sites.members().next(from);
    while (site != no_site && std::ranges::binary_search(atypical, site))
        site = sites.members().next(site + 1);
    return site;
}

/// Goes through the classes of one level that a step may land on, in order of rank.
class ClassWalk {
public:
    enum class Which { all, with_enough };

    ClassWalk() = default;
    ClassWalk(const Search& search, const Step& step, ClassIndex::Level level, Which which)
        : list_(&search.classes().list(level)) {
        const ClassIndex& classes = search.classes();
        if (which == Which::with_enough) {
            for (const Need& need : search.plan.needs(step)) {
                if (need.type == classes.leading_type(level))
                    least_ = need.amount;
                if (level == ClassIndex::hosts && need.amount > classes.most_in_crowds(need.type))
                    list_ = &classes.outside_crowds();
            }
        }
        end_ = list_->end();
        at_ = search.targets.may_be_on(level, step)
                  ? ClassIndex::skip_fuller(*list_, list_->begin(), least_)
                  : end_;
    }

    bool done() const { return at_ == end_; }
    const ClassIndex::Entry& entry() const { return *at_; }
    void advance() {
        ++at_;
        if (least_ > 0)
            at_ = ClassIndex::skip_fuller(*list_, at_, least_);
    }

private:
    const ClassIndex::List* list_ = nullptr;
    ClassIndex::List::iterator end_{};
    ClassIndex::List::iterator at_{};
    Amount least_ = 0;
};

/// Sites that neither counting nor the filters of a request can tell apart.
struct LikeSites {
    const SiteClass& counters;
    Amount count;
    SiteId only; ///< no_site if they are all of the class that are not in `atypical`
    std::span<const SiteId> atypical;

    SiteId example() const { return only != no_site ? only : next_typical(counters, atypical, 0); }
};

/// Calls `visit(LikeSites)` so as to account once for each site inside `group` that `step` may
/// land on, for the filters in and below `context`. For the root, the cost is that of the classes
/// and not of the machine.
template <class Visit>
void for_each_like(Search& search, StepId step, StepId context, SiteId group,
                   ClassWalk::Which which, Visit visit) {
    const ClassIndex& classes = search.classes();
    if (group != 0) {
        const SiteId end = search.cluster.site(group).end;
        search.work.spend(end - group);
        for (SiteId site = group + 1; site < end; ++site)
            visit(LikeSites{classes.of(site), 1, site});
        return;
    }
    const std::span<const SiteId> atypical = search.targets.atypical(context);
    std::map<ClassId, Amount> visited;
    for (const SiteId site : atypical) {
        search.work.spend();
        ++visited[classes.id_of(site)];
        visit(LikeSites{classes.of(site), 1, site});
    }
    for (const ClassIndex::Level level : {ClassIndex::hosts, ClassIndex::groups}) {
        for (ClassWalk walk(search, search.plan[step], level, which); !walk.done();
             walk.advance()) {
            const SiteClass& sites = classes[walk.entry().id];
            const auto seen = visited.find(walk.entry().id);
            const Amount count =
                Amount(sites.members().size()) - (seen == visited.end() ? 0 : seen->second);
            search.work.spend();
            if (count > 0)
                visit(LikeSites{sites, count, no_site, atypical});
        }
    }
}

} // namespace allot::matching
