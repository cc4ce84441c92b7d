#include "matcher/search/plan.hpp"

#include "matcher/search/validity.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"

#include <algorithm>
#include <tuple>

namespace allot::matching {
namespace {

bool are_twins(const Step& a, const Step& b) {
    const auto traits = [](const Step& step) {
        return std::tie(step.weight, step.use, step.type, step.request->with,
                        step.request->constraints, step.request->ids, step.share, step.takes_all,
                        step.needs_idle);
    };
    return traits(a) == traits(b);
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

void Plan::compile(const Jobspec& jobspec, Choices& choices, bool open_nodes) {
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
    open_nodes_ = open_nodes;
    names_locations_ = has_ranges_ = has_repeats_ = has_nearest_ = false;
    requires_links_ = can_require_links_ = false;
    if (jobspec.resources.empty())
        throw InputError("the jobspec asks for no resources");

    add_filter(steps_[top], jobspec.constraints, any_id);
    add_list(jobspec.resources, top, false);
    sum_needs(steps_[top]);
    steps_[top].is_outermost = true;
    for (Step& step : std::span(steps_).subspan(1)) {
        step.is_outermost = steps_[step.parent].is_outermost && steps_[step.parent].lies_anywhere();
        if (unknown_type_ == nullptr)
            check_options(cluster_index_, step, steps_[step.parent]);
    }
    if (unknown_type_ == nullptr && (jobspec.gpus_linked || cluster_index_.has_gpu_links())) {
        mark_gpu_sets();
        require_links(jobspec.gpus_linked);
    }
}

void Plan::mark_gpu_sets() {
    bool are_all_linkable = true;
    for (StepId id = top + 1; id < size(); ++id) {
        Step& step = steps_[id];
        if (step.is_slot() || step.type != cluster_index_.gpu)
            continue;
        const char* obstacle = why_not_linkable(cluster_index_, *this, id);
        if (obstacle != nullptr && jobspec_->gpus_linked)
            reject(*step.request, obstacle);
        step.takes_whole_gpus = step.use == Use::whole && step.is_leaf();
        step.is_gpu_set = obstacle == nullptr && step.request->count.max > 1;
        are_all_linkable &= obstacle == nullptr;
        can_require_links_ |= step.is_gpu_set;
    }
    can_require_links_ &= are_all_linkable;
}

void Plan::require_links(bool is_required) {
    requires_links_ = is_required && can_require_links_;
    for (Step& step : steps_)
        step.largest_gpu_set =
            requires_links_ && step.is_gpu_set && step.count > 1 ? step.count : 0;
    for (StepId id = size() - 1; id > top; --id) {
        Amount& around = steps_[steps_[id].parent].largest_gpu_set;
        around = std::max(around, steps_[id].largest_gpu_set);
    }
}

void Plan::set_count(StepId step, Amount count) {
    steps_[step].count = count;
    sum_needs(steps_[top]);
}

void Plan::add_list(const std::vector<Request>& list, StepId parent, bool in_slot) {
    const auto alternatives = std::ranges::count_if(list, &Request::is_alternative);
    const auto chosen = alternatives > 0 ? choices_->pick(lists_with_choice_++, alternatives) : 0;
    const Step& around = steps_[parent];
    Step step{.parent = parent};
    step.whole_ancestors = around.whole_ancestors + (around.use == Use::whole);
    for (std::uint32_t alternative = 0; step.index < list.size(); ++step.index) {
        step.request = &list[step.index];
        if (step.request->is_alternative() && alternative++ != chosen)
            check_untried(cluster_index_.cluster(), *step.request);
        else if (step.request->is_slot())
            add_slot(step);
        else
            add_vertices(step, in_slot);
    }
    link_children(parent);
    mark_rivals(steps_[parent]);
}

void Plan::add_vertices(Step step, bool in_slot) {
    const Request& request = *step.request;
    const std::optional<TypeId> type = cluster_index_.cluster().find_type(request.type);
    step.use = Use::shared;
    if (!type) {
        unknown_type_ = unknown_type_ != nullptr ? unknown_type_ : &request;
        add_step(step, in_slot);
        return;
    }
    const Type& facts = cluster_index_.cluster().types()[*type];
    step.type = *type;
    step.names = set_of(*type);
    step.is_node = *type == cluster_index_.node;
    step.unit = unit_of(request, facts);
    step.largest_share = step.share = request.share;
    step.takes_all = request.takes_all ? step.names : 0;
    if (facts.is_pool())
        step.use = Use::drawn;
    else if (step.share == 0 && request.exclusive.value_or(in_slot || request.with.empty()))
        step.use = Use::whole;
    if (open_nodes_ && step.is_node && step.use == Use::whole) {
        step.use = Use::shared;
        step.needs_idle = true;
    }
    if (facts.is_pool() && !request.label.empty()) {
        labels_.resize(std::max<std::size_t>(labels_.size(), 1)); // See Match::has_label.
        step.label = labels_.size();
        labels_.push_back(request.label);
    }
    add_step(step, in_slot);
}

/// Where a copy lies depends on the enclosing match, so a slot may be compiled twice.
void Plan::add_slot(Step slot) {
    slot.label = labels_.size();
    labels_.push_back(slot.request->label);
    const std::size_t lists_before = lists_with_choice_;
    const StepId id = add_step(slot, true);
    finish_slot(id, true);

    const Step& first = steps_[id];
    const TypeSet scopes = steps_[slot.parent].is_slot() ? ~TypeSet{0} : steps_[slot.parent].names;
    if (slot.parent == top || first.together != Together::in_host ||
        cluster_index_.only_on_hosts(scopes) ||
        (std::has_single_bit(first.names) && first.filter != Step::unfiltered) ||
        !cluster_index_.holds_only_across_hosts(scopes, first.names))
        return;
    if (size() > 2 * limits::requests)
        reject(*slot.request, "there are too many slots inside one another");
    lists_with_choice_ = lists_before;
    slot.stands_in_for = id;
    slot.first_twin = steps_[id].across_hosts = size();
    finish_slot(add_step(slot, true), false);
}

StepId Plan::add_step(Step step, bool in_slot) {
    const Request& request = *step.request;
    step.count = capped_product(request.count.min, step.unit);
    step.is_range = request.count.is_range();
    has_ranges_ |= step.is_range;
    has_nearest_ |= request.nearest;
    add_filter(step, request.constraints, request.ids);

    const StepId id = size();
    steps_.push_back(step);
    add_list(request.with, id, in_slot);
    sum_needs(steps_[id]);
    return id;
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
        if (steps_[child].stands_in_for != 0)
            continue;
        children_.push_back(child);
        step.largest_share = std::max(step.largest_share, steps_[child].largest_share);
        step.takes_all |= steps_[child].takes_all;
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
        const TypeSet type = child.share > 0 ? 0 : set_of(child.type);
        contested |= child.request->count.max > 1 ? type : seen & type;
        seen |= type;
    }
    for (const StepId id : children(parent)) {
        Step& child = steps_[id];
        child.has_rivals = child.use == Use::shared && !child.is_node && child.share == 0 &&
                           (contested & child.names) != 0;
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

void Plan::finish_slot(StepId id, bool may_lie_in_host) {
    Step& slot = steps_[id];
    const Request& request = *slot.request;
    if (slot.is_leaf())
        reject(request, "a slot needs a 'with'");
    for (const StepId child : children(slot))
        slot.names |= steps_[child].names;
    if (may_lie_in_host && cluster_index_.some_host_holds(slot.names))
        slot.together = Together::in_host;
    else if (std::popcount(slot.names) > 1)
        slot.together = Together::below_lowest;

    if (unknown_type_ != nullptr)
        return;
    if (slot.lies_anywhere() && slot.filter != Step::unfiltered)
        reject(request, "its copies lie in no one vertex, so put the constraint on what they hold");
    if (!needs(slot).empty() || slot.largest_share > 0 ||
        std::ranges::any_of(std::span(steps_).subspan(id), &Step::is_node))
        return;
    if (request.count.max == Count::unbounded)
        reject(request, "its copies use nothing up, so the range needs a maximum");
    slot.repeats = request.count.largest_up_to(request.count.max);
    slot.count = 1;
    slot.is_range = false;
    has_repeats_ = true;
}

} // namespace allot::matching
