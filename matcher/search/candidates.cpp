#include "matcher/search/candidates.hpp"

#include "matcher/search/bound.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace allot::matching {
namespace {

/// Looking at each location of a rack is quicker than looking for it in each class.
constexpr LocationId most_locations_listed = 256;

} // namespace

void Candidates::start(Search& search, StepId step, LocationId group) {
    search_ = &search;
    step_ = step;
    first_ = group + 1;
    end_ = search.cluster.location(group).end;
    unopened_ = {};
    last_ = {};
    heap_.clear();
    found_.clear();
    if (group != 0 && end_ - first_ <= most_locations_listed) {
        for (LocationId location = first_; location < end_; ++location)
            add_location(location);
        return;
    }

    atypical_ = search.targets.atypical(step);
    for (auto location = std::ranges::lower_bound(atypical_, first_);
         location != atypical_.end() && *location < end_; ++location)
        add_location(*location);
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
    found_.push_back(last_.location);
    return true;
}

/// Trying one location costs no more than weighing its class, so that waits until a second is
/// wanted.
void Candidates::follow_last() {
    const LocationClass* locations = std::exchange(last_.rest, nullptr);
    if (locations == nullptr)
        return;
    const LocationId location = next_typical(*locations, atypical_, last_.location + 1);
    Bound bound(*search_, Bound::Detail::classes);
    if (location < end_ &&
        (!last_.is_first || bound.room_on_location(step_, {{location, 0}, true}).vertices > 0))
        push({last_.rank, location, locations});
}

/// Opens every class whose locations could come before the best location known.
void Candidates::open_classes() {
    for (ClassWalk& walk : unopened_) {
        for (; !walk.done() && (heap_.empty() || rank(walk.entry().rank) <= heap_[0].rank);
             walk.advance()) {
            const LocationClass& locations = search_->classes()[walk.entry().id];
            search_->work.spend();
            if (!search_->has_enough(locations, search_->plan[step_]))
                continue;
            const LocationId location = next_typical(locations, atypical_, first_);
            if (location < end_ && search_->targets.on(step_, location) != nullptr)
                push({rank(locations.rank()), location, &locations, true});
        }
    }
}

void Candidates::add_location(LocationId location) {
    const LocationClass& locations = search_->classes().of(location);
    search_->work.spend();
    if (search_->has_enough(locations, search_->plan[step_]) &&
        search_->targets.on(step_, location) != nullptr)
        push({rank(locations.rank()), location, nullptr});
}

void Candidates::push(Head head) {
    heap_.push_back(head);
    std::ranges::push_heap(heap_, std::greater{});
}

} // namespace allot::matching
