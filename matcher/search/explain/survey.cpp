#include "matcher/search/explain/survey.hpp"

#include "matcher/search/like_locations.hpp"

#include <algorithm>
#include <optional>
#include <tuple>

namespace allot::matching {
namespace {

using Kind = Obstacle::Kind;

class Surveyor {
public:
    Surveyor(Search& search, StepId step, Bound::Detail detail)
        : search_(search), id_(step), step_(search.plan[step]), detail_(detail),
          bound_(search, detail), contents_(outermost_first(search.plan, step_)) {
        std::ranges::copy_if(contents_, std::back_inserter(counted_),
                             [&](const Need& need) { return !is_pool(need); });
    }

    Survey run() {
        visit(0, 1);
        if (detail_ == Bound::Detail::parts) {
            for (LocationId location = 1; location < search_.cluster.locations().size(); ++location)
                visit(location, 1);
        } else if (const Obstacle obstacle = obstacle_of_partly_used();
                   obstacle.kind != Kind::none) {
            visit_hosts_by_kind(obstacle);
        } else {
            for_each_like(search_, id_, id_, 0, ClassWalk::Which::all,
                          [&](const LikeLocations& like) { visit(like); });
        }
        std::ranges::stable_sort(result_.obstructed, std::greater{}, &Survey::Tally::vertices);
        return std::move(result_);
    }

private:
    bool lands_on_locations() const {
        return step_.is_slot() || includes(search_.cluster_index.location_types(), step_.names);
    }

    void visit(const LikeLocations& like) {
        if (!lands_on_locations() || !add_like_the_last(like))
            visit(like.example(), like.count);
    }

    /// A host that has left the cluster is no obstacle worth counting.
    void visit(LocationId location, Amount count) {
        if (search_.cluster.kind_of(location).absent)
            return;
        if (step_.is_leaf() && !lands_on_locations())
            return add_owner(location, count);
        const PartId end = detail_ == Bound::Detail::parts ? search_.end_of({location, 0}) : 1;
        search_.work.spend(end / 16);
        for (PartId part = 0; part < end; ++part)
            if (search_.targets.is_of_its_sort(step_, {location, part}))
                add({location, part}, count);
    }

    /// What stops a partly used host that is passed over by a walk for those with enough; none if
    /// such hosts cannot be counted together.
    Obstacle obstacle_of_partly_used() const {
        if (!lands_on_locations() || search_.plan.names_locations() || step_.takes_all != 0 ||
            search_.targets.may_be_on(ClassIndex::groups, step_))
            return {};
        if (step_.use == Use::whole)
            return {Kind::in_use};
        for (const bool pools : {false, true})
            for (const Need& need : contents_)
                if (is_pool(need) == pools &&
                    need.amount > search_.classes().most_in_partly_used(need.type))
                    return {Kind::shortage, need.type};
        const bool needs_cores =
            std::ranges::count(counted_, search_.cluster_index.core, &Need::type) > 0;
        return needs_cores ? Obstacle{Kind::shortage, search_.cluster_index.core} : Obstacle{};
    }

    /// Looks only at the classes that might serve, and counts the rest by subtraction.
    void visit_hosts_by_kind(Obstacle obstacle) {
        const ClassIndex& classes = search_.classes();
        const auto visit_class = [&](const LocationClass& locations) {
            search_.work.spend();
            visit({locations, Amount(locations.members().size()), no_location});
        };
        std::vector<ClassIndex::PartlyUsedHosts> partly_used = classes.partly_used();
        if (obstacle.kind == Kind::shortage)
            for (ClassWalk walk(search_, step_, ClassIndex::hosts, ClassWalk::Which::with_enough);
                 !walk.done(); walk.advance())
                if (const LocationClass& locations = classes[walk.entry().id];
                    locations.is_partly_used()) {
                    visit_class(locations);
                    partly_used[locations.kind()].add(locations,
                                                      -Amount(locations.members().size()));
                }
        for (const ClassIndex::Entry& entry : classes.not_partly_used())
            visit_class(classes[entry.id]);
        for (const ClassIndex::PartlyUsedHosts& of_kind : partly_used)
            if (of_kind.hosts > 0 && !search_.cluster.kind_of(of_kind.example).absent &&
                search_.targets.is_of_its_sort(step_, {of_kind.example, 0}))
                add_partly_used(of_kind, obstacle);
    }

    void add_partly_used(const ClassIndex::PartlyUsedHosts& of_kind, Obstacle obstacle) {
        const Vertex example{of_kind.example, 0};
        if (const Obstacle first = kind_obstacle(example); first.kind != Kind::none)
            obstacle = first;
        else if (!search_.targets.include(id_, example))
            obstacle = {Kind::own_constraint};
        Survey::Tally& tally = tally_of(example, obstacle);
        tally.vertices += of_kind.hosts;
        if (obstacle.kind == Kind::shortage && search_.cluster.types()[obstacle.type].is_pool())
            result_.pools_came_last = false;
        for (Amount* free = tally.free.data(); const Need& need : search_.plan.contents(step_))
            *free++ += of_kind.free[need.type];
    }

    /// A fragmented machine has hundreds of classes that lack the same thing. A class that differs
    /// from the last in nothing that decided its obstacle joins its tally without another look.
    bool add_like_the_last(const LikeLocations& like) {
        const LocationClass& locations = like.counters;
        const auto unmet = std::ranges::find_if(
            counted_, [&](const Need& need) { return locations.total(need.type) < need.amount; });
        const TypeId lacking = unmet == counted_.end() ? no_type : unmet->type;

        const bool in_use =
            locations.is_held() || (step_.use == Use::whole && !locations.is_idle());
        const Likeness likeness{locations.kind(), locations.is_drained(), in_use,
                                in_use ? no_type : lacking};
        const bool is_decided = like.only == no_location && (in_use || lacking != no_type);
        if (is_decided && likeness == last_likeness_ && last_tally_ != nullptr) {
            count_in(*last_tally_, like.count, [&](TypeId type) { return locations.total(type); });
            return true;
        }
        last_likeness_ = is_decided ? std::optional(likeness) : std::nullopt;
        last_tally_ = nullptr;
        return false;
    }

    bool is_pool(const Need& need) const { return search_.cluster.types()[need.type].is_pool(); }

    void add_owner(LocationId location, Amount count) {
        if (search_.cluster_index.tables(location).mask(step_.type) == nullptr)
            return;
        const Obstacle obstacle = location_obstacle({location, 0});
        if (obstacle.kind != Kind::none)
            tally({location, 0}, obstacle, count);
        else
            result_.instances +=
                count * bound_.room_on_location(id_, {{location, 0}, true}).vertices;
    }

    void add(Vertex vertex, Amount count) {
        Obstacle obstacle = location_obstacle(vertex);
        if (obstacle.kind == Kind::none)
            obstacle = own_obstacle(vertex);
        if (obstacle.kind == Kind::none) {
            const Amount room = bound_.room_at(id_, vertex).vertices;
            result_.instances = capped_sum(result_.instances, capped_product(room, count));
            obstacle.kind = room > 0 ? Kind::none : Kind::contended;
        }
        tally(vertex, obstacle, count);
    }

    void tally(Vertex vertex, Obstacle obstacle, Amount count) {
        last_tally_ = &tally_of(vertex, obstacle);
        count_in(*last_tally_, count, [&](TypeId type) { return bound_.free_in(vertex, type); });
    }

    Survey::Tally& tally_of(Vertex vertex, Obstacle obstacle) {
        if (result_.type == no_type)
            result_.type = search_.cluster_index.type_of(vertex);
        Survey::Tally* tally = &result_.fitting;
        if (obstacle.kind != Kind::none) {
            auto& all = result_.obstructed;
            const auto known = std::ranges::find(all, obstacle, &Survey::Tally::obstacle);
            tally = known != all.end() ? &*known : &all.emplace_back(Survey::Tally{obstacle});
        }
        tally->free.resize(contents_.size());
        return *tally;
    }

    template <class FreeOf>
    void count_in(Survey::Tally& tally, Amount count, FreeOf free_of) {
        tally.vertices += count;
        for (Amount* free = tally.free.data(); const Need& need : search_.plan.contents(step_))
            *free++ += count * free_of(need.type);
    }

    Obstacle kind_obstacle(Vertex vertex) {
        if (!search_.targets.job_admits(vertex.location))
            return {Kind::job_constraint};
        return {search_.cluster.is_down(vertex) ? Kind::down : Kind::none};
    }

    Obstacle location_obstacle(Vertex vertex) {
        if (const Obstacle obstacle = kind_obstacle(vertex); obstacle.kind != Kind::none)
            return obstacle;
        return {search_.partial.base().is_drained(vertex.location) ? Kind::drained : Kind::none};
    }

    Obstacle own_obstacle(Vertex vertex) {
        if (!search_.targets.include(id_, vertex))
            return {Kind::own_constraint};
        if (!search_.partial.has_all_of(step_.takes_all, search_.classes().of(vertex.location)) &&
            !search_.partial.base().is_held(vertex))
            return {Kind::pool_in_use, static_cast<TypeId>(std::countr_zero(step_.takes_all))};
        if (!search_.partial.is_open_to(step_, vertex)) {
            const bool is_idle = search_.classes().of(vertex.location).is_idle();
            return {is_idle ? Kind::job_constraint : Kind::in_use};
        }
        // Pools come last, so that a lack of storage means that the rest is there.
        const Obstacle obstacle = inner_obstacle(id_, vertex, false);
        return obstacle.kind != Kind::none ? obstacle : inner_obstacle(id_, vertex, true);
    }

    Obstacle inner_obstacle(StepId id, Vertex vertex, bool with_pools) {
        const auto pool = [this](const Need& need) { return is_pool(need); };
        const Plan& plan = search_.plan;

        if (id == id_)
            for (const Need& need : contents_)
                if (is_pool(need) == with_pools && bound_.free_in(vertex, need.type) < need.amount)
                    return {Kind::shortage, need.type};
        for (const StepId listed : plan.children(plan[id])) {
            const StepId child = plan.at(listed, vertex);
            if (std::ranges::any_of(plan.needs(plan[child]), pool) != with_pools ||
                bound_.room(child, {vertex}).vertices >= plan[child].count)
                continue;
            const bool look_inside =
                plan[child].is_slot() && search_.targets.copy_lies_at(child, vertex);
            const Obstacle inner =
                look_inside ? inner_obstacle(child, vertex, with_pools) : Obstacle{};
            return inner.kind != Kind::none ? inner : Obstacle{Kind::no_room, no_type, child};
        }
        return {};
    }

    Search& search_;
    StepId id_;
    const Step& step_;
    Bound::Detail detail_;
    Bound bound_;
    std::vector<Need> contents_;
    std::vector<Need> counted_; ///< those of the contents that are no pools
    Survey result_;

    /// A class's kind, whether it is drained, whether it is in use, and what it lacks.
    using Likeness = std::tuple<KindId, bool, bool, TypeId>;
    std::optional<Likeness> last_likeness_;
    Survey::Tally* last_tally_ = nullptr;
};

} // namespace

std::vector<Need> outermost_first(const Plan& plan, const Step& step) {
    const std::span<const Need> contents = plan.contents(step);
    return {contents.rbegin(), contents.rend()};
}

Survey survey(Search& search, StepId step, Bound::Detail detail) {
    return Surveyor(search, step, detail).run();
}

} // namespace allot::matching
