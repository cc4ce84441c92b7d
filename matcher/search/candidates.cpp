#include "matcher/search/candidates.hpp"

#include "matcher/search/bound.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace allot::matching {
namespace {

/// Looking at each site of a rack is quicker than looking for it in each class.
constexpr SiteId most_sites_listed = 256;

} // namespace

void Candidates::start(Search& search, StepId step, SiteId group) {
    search_ = &search;
    step_ = step;
    first_ = group + 1;
    end_ = search.cluster.site(group).end;
    unopened_ = {};
    last_ = {};
    heap_.clear();
    found_.clear();
    if (group != 0 && end_ - first_ <= most_sites_listed) {
        for (SiteId site = first_; site < end_; ++site)
            add_site(site);
        return;
    }

    atypical_ = search.targets.atypical(step);
    for (auto site = std::ranges::lower_bound(atypical_, first_);
         site != atypical_.end() && *site < end_; ++site)
        add_site(*site);
    for (const ClassIndex::Level level : {ClassIndex::hosts, ClassIndex::groups})
        unopened_[level] = {search, search.plan[step], level, ClassWalk::Which::with_enough};
}

bool Candidates::find_next() {
    follow_last();
    open_classes();
    if (heap_.empty())
        return false;
    std::ranges::pop_heap(heap_, std::greater{});
    last_ = heap_.back();
    heap_.pop_back();
    found_.push_back(last_.site);
    return true;
}

/// Trying one site costs no more than weighing its class, so that waits until a second is wanted.
void Candidates::follow_last() {
    const SiteClass* sites = std::exchange(last_.rest, nullptr);
    if (sites == nullptr)
        return;
    const SiteId site = next_typical(*sites, atypical_, last_.site + 1);
    Bound bound(*search_, Bound::Detail::classes);
    if (site < end_ &&
        (!last_.is_first || bound.room_on_site(step_, {{site, 0}, true}).vertices > 0))
        push({last_.rank, site, sites});
}

/// Opens every class whose sites could come before the best site known.
void Candidates::open_classes() {
    for (ClassWalk& walk : unopened_) {
        for (; !walk.done() && (heap_.empty() || rank(walk.entry().rank) <= heap_[0].rank);
             walk.advance()) {
            const SiteClass& sites = search_->classes()[walk.entry().id];
            search_->work.spend();
            if (!search_->has_enough(sites, search_->plan[step_]))
                continue;
            const SiteId site = next_typical(sites, atypical_, first_);
            if (site < end_ && search_->targets.on(step_, site) != nullptr)
                push({rank(sites.rank()), site, &sites, true});
        }
    }
}

void Candidates::add_site(SiteId site) {
    const SiteClass& sites = search_->classes().of(site);
    search_->work.spend();
    if (search_->has_enough(sites, search_->plan[step_]) &&
        search_->targets.on(step_, site) != nullptr)
        push({rank(sites.rank()), site, nullptr});
}

void Candidates::push(Head head) {
    heap_.push_back(head);
    std::ranges::push_heap(heap_, std::greater{});
}

} // namespace allot::matching
