#include "matcher/search/plan.hpp"

#include "matcher/text/error.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <tuple>

namespace allot::matching {
namespace {

[[noreturn]] void reject(const Request& request, std::string_view why) {
    throw InputError(fmt::format("{}[{}]: {}", request.type, request.count.text(), why));
}

/// The Amount in one of a request's units. Also checks that the request suits its type.
Amount unit_of(const Request& request, const Type& type) {
    if (!type.is_pool()) {
        if (!request.unit.empty())
            reject(request, fmt::format("has the unit '{}', but is no pool", request.unit));
        return 1;
    }
    if (!request.with.empty())
        reject(request, "is a pool, and so can have no 'with'");
    if (request.unit.empty() || request.unit == type.unit)
        return type.unit_size;
    const std::optional<Amount> bytes = bytes_in_unit(request.unit);
    if (!bytes || !bytes_in_unit(type.unit))
        reject(request, fmt::format("unknown unit '{}' for a pool of {}", request.unit, type.unit));
    return *bytes;
}

bool are_twins(const Step& a, const Step& b) {
    const auto traits = [](const Step& step) {
        return std::tie(step.weight, step.use, step.type, step.request->with,
                        step.request->constraints, step.request->ids);
    };
    return traits(a) == traits(b);
}

/// An alternative that is never tried is held to the same standard as one that is.
void check_untried(const Cluster& cluster, const Request& request) {
    if (const std::optional<TypeId> type = cluster.find_type(request.type))
        unit_of(request, cluster.types()[*type]);
    for (const Request& child : request.with)
        check_untried(cluster, child);
}

} // namespace

std::uint32_t Choices::pick(std::size_t nth, std::uint32_t alternatives) {
    if (nth == picks_.size())
        picks_.push_back({0, alternatives});
    return picks_[nth].taken;
}

bool Choices::advance() {
    while (!picks_.empty() && ++picks_.back().taken == picks_.back().of)
        picks_.pop_back();
    return !picks_.empty();
}

void Plan::compile(const Jobspec& jobspec, Choices& choices) {
    static const IdSet any_id;
    jobspec_ = &jobspec;
    choices_ = &choices;
    lists_with_choice_ = 0;
    steps_.assign(1, Step{});
    children_.clear();
    needs_.clear();
    filters_.clear();
    labels_.clear();
    unknown_type_ = nullptr;
    names_locations_ = has_ranges_ = has_repeats_ = false;
    if (jobspec.resources.empty())
        throw InputError("the jobspec asks for no resources");

    add_filter(steps_[top], jobspec.constraints, any_id);
    add_list(jobspec.resources, top, false);
    sum_needs(steps_[top]);
    steps_[top].is_outermost = true;
    for (Step& step : std::span(steps_).subspan(1))
        step.is_outermost = steps_[step.parent].is_outermost && steps_[step.parent].lies_anywhere();
}

void Plan::set_count(StepId step, Amount count) {
    steps_[step].count = count;
    sum_needs(steps_[top]);
}

void Plan::add_list(const std::vector<Request>& list, StepId parent, bool in_slot) {
    const auto alternatives = std::ranges::count_if(list, &Request::is_alternative);
    const auto chosen = alternatives > 0 ? choices_->pick(lists_with_choice_++, alternatives) : 0;
    std::uint32_t alternative = 0;
    for (std::uint32_t index = 0; index < list.size(); ++index)
        if (!list[index].is_alternative() || alternative++ == chosen)
            add_step(list[index], index, parent, in_slot);
        else
            check_untried(cluster_index_.cluster(), list[index]);
    link_children(parent);
    mark_rivals(steps_[parent]);
}

void Plan::add_step(const Request& request, std::uint32_t index, StepId parent, bool in_slot) {
    Step step{.request = &request, .parent = parent, .index = index};
    step.whole_ancestors = steps_[parent].whole_ancestors + (steps_[parent].use == Use::whole);
    if (request.is_slot()) {
        step.label = labels_.size();
        labels_.push_back(request.label);
    } else if (const std::optional<TypeId> type =
                   cluster_index_.cluster().find_type(request.type)) {
        const Type& facts = cluster_index_.cluster().types()[*type];
        const bool whole = request.exclusive.value_or(in_slot || request.with.empty());
        step.use = facts.is_pool() ? Use::drawn : whole ? Use::whole : Use::shared;
        step.type = *type;
        step.names = set_of(*type);
        step.is_node = *type == cluster_index_.node;
        step.unit = unit_of(request, facts);
        if (facts.is_pool() && !request.label.empty()) {
            labels_.resize(std::max<std::size_t>(labels_.size(), 1)); // See Match::has_label.
            step.label = labels_.size();
            labels_.push_back(request.label);
        }
    } else {
        step.use = Use::shared;
        unknown_type_ = unknown_type_ != nullptr ? unknown_type_ : &request;
    }
    step.count = capped_product(request.count.min, step.unit);
    step.is_range = request.count.is_range();
    has_ranges_ |= step.is_range;
    add_filter(step, request.constraints, request.ids);

    const StepId id = size();
    steps_.push_back(step);
    add_list(request.with, id, in_slot || step.is_slot());
    sum_needs(steps_[id]);
    if (step.is_slot())
        finish_slot(id);
}

void Plan::add_filter(Step& step, const Constraint& constraint, const IdSet& ids) {
    if (constraint.always_holds() && ids.empty())
        return;
    step.filter = filters_.size();
    filters_.emplace_back(cluster_index_.cluster(), constraint, ids, step.type);
    names_locations_ |= !filters_.back().named().empty();
}

void Plan::link_children(StepId parent) {
    Step& step = steps_[parent];
    step.end = size();
    step.children_begin = children_.size();
    for (StepId child = parent + 1; child < step.end; child = steps_[child].end) {
        children_.push_back(child);
        step.has_slots |= steps_[child].is_slot();
    }
    step.children_end = children_.size();

    const auto ease = [this](StepId id) { return std::pair(steps_[id].ease(), id); };
    std::ranges::sort(children_.begin() + step.children_begin, children_.end(), {}, ease);

    const Step* previous = nullptr;
    for (const StepId id : children(step)) {
        Step& child = steps_[id];
        child.first_twin =
            previous != nullptr && are_twins(*previous, child) ? previous->first_twin : id;
        previous = &child;
    }
}

void Plan::mark_rivals(const Step& parent) {
    TypeSet seen = 0;
    TypeSet contested = 0;
    for (const StepId id : children(parent)) {
        const Step& child = steps_[id];
        const TypeSet type = set_of(child.type);
        contested |= child.request->count.max > 1 ? type : seen & type;
        seen |= type;
    }
    for (const StepId id : children(parent)) {
        Step& child = steps_[id];
        child.has_rivals =
            child.use == Use::shared && !child.is_node && (contested & child.names) != 0;
    }
}

void Plan::sum_needs(Step& step) {
    step.needs_begin = needs_.size();
    for (const StepId id : children(step)) {
        for (std::uint32_t at = steps_[id].needs_begin; at < steps_[id].needs_end; ++at) {
            const TypeId type = needs_[at].type;
            const Amount amount = capped_product(needs_[at].amount, steps_[id].count);
            const auto sum = std::ranges::find(needs_.begin() + step.needs_begin, needs_.end(),
                                               type, &Need::type);
            if (sum == needs_.end())
                needs_.push_back({type, amount});
            else
                sum->amount = capped_sum(sum->amount, amount);
        }
    }
    step.contents_end = needs_.size();
    if (step.use == Use::whole || step.use == Use::drawn)
        needs_.push_back({step.type, 1});
    step.needs_end = needs_.size();

    step.weight = 0;
    for (const Need& need : needs(step))
        step.weight += double(need.amount) / (double(empty_.free_in(0, need.type)) + 1);
}

void Plan::finish_slot(StepId id) {
    Step& slot = steps_[id];
    const Request& request = *slot.request;
    if (slot.is_leaf())
        reject(request, "a slot needs a 'with'");
    for (const StepId child : children(slot))
        slot.names |= steps_[child].names;
    if (cluster_index_.some_node_holds(slot.names))
        slot.together = Together::in_node;
    else if (std::popcount(slot.names) > 1)
        slot.together = Together::below_lowest;

    if (unknown_type_ != nullptr)
        return;
    if (slot.lies_anywhere() && slot.filter != Step::unfiltered)
        reject(request, "its copies lie in no one vertex, so put the constraint on what they hold");
    if (!needs(slot).empty() || std::ranges::any_of(std::span(steps_).subspan(id), &Step::is_node))
        return;
    if (request.count.max == Count::unbounded)
        reject(request, "its copies use nothing up, so the range needs a maximum");
    slot.repeats = request.count.largest_up_to(request.count.max);
    slot.count = 1;
    slot.is_range = false;
    has_repeats_ = true;
}

} // namespace allot::matching
