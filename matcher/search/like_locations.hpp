#pragma once

#include "matcher/search/search.hpp"

#include <algorithm>
#include <map>

namespace allot::matching {

/// The lowest member of a class, from `from` on, that is not in `atypical`; or no_location.
inline LocationId next_typical(const LocationClass& locations, std::span<const LocationId> atypical,
                               LocationId from) {
    LocationId location = locations.members().next(from);
    while (location != no_location && std::ranges::binary_search(atypical, location))
        location = locations.members().next(location + 1);
    return location;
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
                const Amount least = includes(step.takes_all, set_of(need.type))
                                         ? search.cluster_index.least_in_host(need.type)
                                         : need.amount;
                if (level == ClassIndex::hosts && least > classes.most_in_partly_used(need.type))
                    list_ = &classes.not_partly_used();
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

/// Locations that neither counting nor the filters of a request can tell apart.
struct LikeLocations {
    const LocationClass& counters;
    Amount count;
    LocationId only; ///< no_location if they are all of the class that are not in `atypical`
    std::span<const LocationId> atypical;

    LocationId example() const {
        return only != no_location ? only : next_typical(counters, atypical, 0);
    }
};

/// Calls `visit(LikeLocations)` so as to account once for each location inside `group` that `step`
/// may land on, for the filters in and below `context`. For the root, the cost is that of the
/// classes and not of the machine.
template <class Visit>
void for_each_like(Search& search, StepId step, StepId context, LocationId group,
                   ClassWalk::Which which, Visit visit) {
    const ClassIndex& classes = search.classes();
    if (group != 0) {
        const LocationId end = search.cluster.location(group).end;
        search.work.spend(end - group);
        for (LocationId location = group + 1; location < end; ++location)
            visit(LikeLocations{classes.of(location), 1, location});
        return;
    }
    const std::span<const LocationId> atypical = search.targets.atypical(context);
    std::map<ClassId, Amount> visited;
    for (const LocationId location : atypical) {
        search.work.spend();
        ++visited[classes.id_of(location)];
        visit(LikeLocations{classes.of(location), 1, location});
    }
    for (const ClassIndex::Level level : {ClassIndex::hosts, ClassIndex::groups}) {
        for (ClassWalk walk(search, search.plan[step], level, which); !walk.done();
             walk.advance()) {
            const LocationClass& locations = classes[walk.entry().id];
            const auto seen = visited.find(walk.entry().id);
            const Amount count =
                Amount(locations.members().size()) - (seen == visited.end() ? 0 : seen->second);
            search.work.spend();
            if (count > 0)
                visit(LikeLocations{locations, count, no_location, atypical});
        }
    }
}

} // namespace allot::matching
