#include "test/proof/trial.hpp"

#include "test/proof/best_gpus.hpp"
#include "test/proof/build.hpp"
#include "test/proof/exhaust.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::proof {
namespace {

/// Far below the default, since a search that needs more on so small a cluster has lost its way.
constexpr std::uint64_t work_limit = 1'000'000;

void expect(const char* call, const Outcome& outcome, Verdict verdict) {
    if (outcome.verdict != verdict)
        throw Disagreement(fmt::format("{} says {}, not {}: {}", call, name_of(outcome.verdict),
                                       name_of(verdict), outcome.reason));
    if (verdict != Verdict::granted && outcome.reason.empty())
        throw Disagreement(fmt::format("{} gives no reason", call));
}

/// What the job may be met by, the most preferred first.
struct Ways {
    Ways(const Tree& tree, const Jobspec& jobspec, const Limits& limits)
        : choices(choices_of(tree, jobspec)) {
        std::vector<Choice> spreads = uneven_choices_of(choices.front());
        if (spreads.empty() || first_that_fits(tree, {}, limits, choices) != nullptr)
            return;
        uneven = with_any_spread(choices.front());
        choices = std::move(spreads);
    }

    std::vector<Choice> choices;
    std::optional<Choice> uneven;
};

} // namespace

Trial::Trial(Tree tree, Policy policy)
    : tree_(std::move(tree)), options_{policy, work_limit},
      cluster_(std::make_shared<const Cluster>(cluster_of(tree_))), matcher_(cluster_),
      occupancy_(cluster_) {
    for (int vertex = 0; vertex < tree_.size(); ++vertex) {
        const std::optional<Vertex> found = cluster_->find_path(tree_.path(vertex));
        if (!found)
            throw Disagreement("the cluster lacks a vertex: " + tree_.path(vertex));
        theirs_.push_back(*found);
    }
}

SearchOptions Trial::options_for(const Most& most) const {
    SearchOptions options = options_;
    options.most = {most.nodes, most.cores, most.gpus};
    for (const std::string& name : most.own_hosts)
        if (const std::optional<LocationId> host = cluster_->find_host(name))
            options.most.own_hosts.push_back(*host);
    std::ranges::sort(options.most.own_hosts);
    return options;
}

Verdict Trial::allocate(const Step& step) {
    const Limits limits(tree_, step.jobspec, step.most);
    const std::vector<Choice> choices = Ways(tree_, step.jobspec, limits).choices;
    Verdict verdict = Verdict::granted;
    if (first_that_fits(tree_, load(), limits, choices) == nullptr)
        verdict = first_that_fits(tree_, {}, limits, choices) ? Verdict::busy : Verdict::impossible;

    const SearchOptions options = options_for(step.most);
    const Outcome outcome = matcher_.match(step.jobspec, occupancy_, options);
    expect("match", outcome, verdict);
    const Outcome shuffled = matcher_.match(step.shuffled, occupancy_, options);
    expect("match with siblings shuffled", shuffled, verdict);
    expect("match_empty", matcher_.match_empty(step.jobspec, options),
           verdict == Verdict::busy ? Verdict::granted : verdict);
    if (verdict != Verdict::granted) {
        check_blame(step, outcome);
        return verdict;
    }

    checked_grant(step.shuffled, step.most, shuffled.placement);
    Grant grant = checked_grant(step.jobspec, step.most, outcome.placement);
    if (matcher_.match(step.jobspec, occupancy_, options).placement != outcome.placement)
        throw Disagreement("the same question gets another placement");
    occupancy_.take(grant.holds);
    grants_.emplace(step.job, std::move(grant));
    compare_books();
    return verdict;
}

/// A refusal speaks for just one alternative, so only a job that has no others is checked.
void Trial::check_blame(const Step& step, const Outcome& refusal) const {
    const std::vector<Choice> choices = choices_of(tree_, step.jobspec);
    if (choices.size() > 1 || !uneven_choices_of(choices.front()).empty())
        return;
    const bool fits_otherwise =
        step.most != Most{} && fits(tree_, refusal.verdict == Verdict::busy ? load() : Load{},
                                    Limits(tree_, step.jobspec, {}), choices.front());
    if (refusal.exceeds_most != fits_otherwise)
        throw Disagreement("the size limit is wrongly blamed or cleared: " + refusal.reason);
}

Trial::Grant Trial::checked_grant(const Jobspec& jobspec, const Most& most,
                                  const Placement& placement) const {
    const Load before = load();
    const Limits limits(tree_, jobspec, most);
    const Ways ways(tree_, jobspec, limits);
    Grant grant{picks_of(placement), holds_of(*cluster_, placement)};
    const Choice& job =
        ways.uneven ? *ways.uneven : *first_that_fits(tree_, before, limits, ways.choices);
    std::string rule = broken_rule(tree_, before, limits, job, grant.picks);
    if (rule.empty() && options_.policy == Policy::pack && tree_.has_gpu_links())
        rule = better_gpus(tree_, before, jobspec, limits, job, grant.picks);
    if (!rule.empty())
        throw Disagreement(rule);
    if (!occupancy_.can_take(grant.holds))
        throw Disagreement("a valid placement cannot be taken");
    return grant;
}

Picks Trial::picks_of(const Placement& placement) const {
    Picks picks;
    std::vector<int> pick_of_match;
    for (const Match& match : placement.matches) {
        const int parent = match.parent == top_level ? outside : pick_of_match.at(match.parent);
        pick_of_match.push_back(static_cast<int>(picks.size()));
        const bool is_slot = match.use == Use::slot;
        Vertex vertex{match.location, match.begin};
        do {
            const int ours = static_cast<int>(std::ranges::find(theirs_, vertex) - theirs_.begin());
            if (ours == tree_.size())
                throw Disagreement("a placement names no vertex of the cluster");
            picks.push_back({parent, match.request, match.use, ours, match.amount,
                             is_slot ? placement.labels.at(match.label) : ""});
            vertex.part = cluster_->part(vertex).end;
        } while (vertex.part < match.end);
    }
    return picks;
}

void Trial::take(const Step& step) {
    if (step.action == Step::Action::allocate) {
        allocate(step);
        return;
    }
    if (step.action != Step::Action::release) {
        for (const int host : members(tree_.hosts()))
            if (tree_[host].name == step.host)
                set_drained(host, step.action == Step::Action::drain);
    } else if (const auto grant = grants_.extract(step.job)) {
        occupancy_.give_back(grant.mapped().holds);
    }
    compare_books();
}

void Trial::finish() {
    for (const int job : jobs())
        take({.action = Step::Action::release, .job = job});
    for (const int host : members(drained_ & tree_.hosts()))
        set_drained(host, false);
    compare_books();
    for (int vertex = 0; vertex < tree_.size(); ++vertex)
        if (occupancy_.is_held(theirs_[vertex]) || !occupancy_.is_unused(theirs_[vertex]))
            throw Disagreement("in use after all is released: " + tree_.path(vertex));
}

void Trial::set_drained(int host, bool drained) {
    occupancy_.set_drained(theirs_[host].location, drained);
    drained_ = drained ? drained_ | tree_.subtree(host) : drained_ & ~tree_.subtree(host);
}

/// What is held, and how much of each type is free.
void Trial::compare_books() const {
    const Load now = load();
    std::map<TypeId, Amount> free;
    for (int vertex = 0; vertex < tree_.size(); ++vertex) {
        if (occupancy_.is_held(theirs_[vertex]) != now.whole[vertex])
            throw Disagreement("the books differ on who holds: " + tree_.path(vertex));
        Amount& total = free[cluster_->part(theirs_[vertex]).type];
        if (tree_.is_down(vertex) || now.drained[vertex] || now.whole[vertex])
            continue;
        if (!tree_[vertex].unit.empty())
            total += tree_.capacity(vertex) - now.drawn[vertex];
        else if ((tree_.subtree(vertex) & now.used).none())
            ++total;
    }
    for (const auto& [type, amount] : free) {
        const std::string& name = cluster_->types()[type].name;
        const std::vector<int> alike = members(tree_.of_type(name));
        const bool contains_hosts = std::ranges::any_of(
            alike, [&](int vertex) { return (tree_.below(vertex) & tree_.hosts()).any(); });
        if ((!contains_hosts || now.used.none()) && now.drained.none() &&
            occupancy_.free_in(0, type) != amount)
            throw Disagreement(fmt::format("the books differ on what is free: {} of {}, not {}",
                                           occupancy_.free_in(0, type), name, amount));
    }
}

Load Trial::load() const {
    Load load{.drained = drained_};
    for (const auto& [job, grant] : grants_)
        for (const Pick& pick : grant.picks)
            add_to_load(tree_, pick, load);
    return load;
}

std::vector<int> Trial::jobs() const {
    std::vector<int> jobs;
    jobs.reserve(grants_.size());
    for (const auto& [job, grant] : grants_)
        jobs.push_back(job);
    return jobs;
}

} // namespace allot::proof
