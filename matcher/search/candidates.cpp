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

void Candidates::start(Search& search, StepId step, LocationId group,
                       std::span<const LocationId> regions) {
    search_ = &search;
    step_ = step;
    group_ = group;
    unopened_ = {};
    last_ = {};
    heap_.clear();
    found_.clear();
    const LocationId end = search.cluster.location(group).end;
    const auto is_inside = [&](LocationId region) { return group < region && region < end; };
    regions_ = {std::ranges::find_if(regions, is_inside), regions.end()};
    if (regions_.empty())
        open_range(group + 1, end, group == 0);
}

void Candidates::open_range(LocationId first, LocationId end, bool by_class) {
    first_ = first;
    end_ = end;
    if (!by_class && end_ - first_ <= most_locations_listed) {
        for (LocationId location = first_; location < end_; ++location)
            add_location(location);
        return;
    }

    atypical_ = search_->targets.atypical(step_);
    for (auto location = std::ranges::lower_bound(atypical_, first_);
         location != atypical_.end() && *location < end_; ++location)
        add_location(*location);
    for (const ClassIndex::Level level : {ClassIndex::hosts, ClassIndex::groups})
        unopened_[level] = {*search_, search_->plan[step_], level, ClassWalk::Which::with_enough};
    if (search_->plan[step_].largest_share > 0 && search_->policy == Policy::pack)
        add_shared_gpus();
}

void Candidates::open_region(LocationId region) {
    const std::vector<Location>& locations = search_->cluster.locations();
    if (region <= group_ || region >= locations[group_].end)
        return;
    for (LocationId around = locations[region].parent; around != group_;
         around = locations[around].parent)
        add_location(around);
    open_range(region, locations[region].end, false);
}

/// Hosts on which a share fits what is left of a card come first, and once more in their turn.
void Candidates::add_shared_gpus() {
    const Step& step = search_->plan[step_];
    for (const ClassIndex::Entry& entry : search_->classes().with_gpu_remainder()) {
        const LocationClass& locations = search_->classes()[entry.id];
        search_->work.spend();
        if (!fills_a_gpu(locations) || !search_->has_enough(locations, step))
            continue;
        const LocationId location = next_typical(locations, atypical_, first_);
        if (location < end_ && search_->targets.on(step_, location) != nullptr)
            push({0, location, &locations, true});
    }
}

bool Candidates::find_next() {
    follow_last();
    open_classes();
    for (; heap_.empty() && !regions_.empty(); regions_ = regions_.subspan(1)) {
        open_region(regions_.front());
        open_classes();
    }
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
    const LocationId location =
        next_typical(*locations, atypical_, search_->footprint.next_uncrowded(last_.location));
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
        push({fills_a_gpu(locations) ? 0 : rank(locations.rank()), location, nullptr});
}

bool Candidates::fills_a_gpu(const LocationClass& locations) const {
    const Amount share = search_->plan[step_].largest_share;
    return share > 0 && locations.total(search_->cluster_index.gpu_remainder) >= share;
}

void Candidates::push(Head head) {
    heap_.push_back(head);
    std::ranges::push_heap(heap_, std::greater{});
}

} // namespace allot::matching
