#include "matcher/search/candidates.hpp"

#include "matcher/search/bound.hpp"
#include "matcher/search/like_sites.hpp"

#include <algorithm>
#include <functional>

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
    unopened_ = classes_for(search, search.plan[step]);
    least_ = {};
    for (const Need& need : search.plan.needs(search.plan[step])) {
        if (need.type == search.atlas.core)
            least_[0] = need.amount;
        if (need.type == search.atlas.node)
            least_[1] = need.amount;
    }
}

bool Candidates::find_next() {
    open_classes();
    if (heap_.empty())
        return false;
    std::ranges::pop_heap(heap_, std::greater{});
    const Head head = heap_.back();
    heap_.pop_back();
    found_.push_back(head.site);
    if (head.rest != nullptr)
        push({head.rank, next_typical(*head.rest, atypical_, head.site + 1), head.rest});
    return true;
}

/// Opens every class whose sites could come before the best site known.
void Candidates::open_classes() {
    Bound bound(*search_, Bound::Detail::classes);
    for (std::size_t level = 0; level < unopened_.size(); ++level) {
        ClassIndex::Entries& entries = unopened_[level];
        while (!entries.empty() && (heap_.empty() || rank(entries[0].rank) <= heap_[0].rank)) {
            entries = ClassIndex::skip_fuller(entries, least_[level]);
            if (entries.empty())
                break;
            const SiteClass& sites = search_->classes()[entries[0].id];
            entries = entries.subspan(1);
            search_->work.spend();
            if (!search_->has_enough(sites, search_->plan[step_]))
                continue;
            const SiteId site = next_typical(sites, atypical_, first_);
            if (site < end_ && bound.room_on_site(step_, {{site, 0}, true}).vertices > 0)
                push({rank(sites.rank()), site, &sites});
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
    if (head.site >= end_)
        return;
    heap_.push_back(head);
    std::ranges::push_heap(heap_, std::greater{});
}

} // namespace allot::matching
