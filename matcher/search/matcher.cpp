#include "matcher/search/matcher.hpp"

#include "matcher/search/explain/limits.hpp"
#include "matcher/search/explain/links.hpp"
#include "matcher/search/explain/reason.hpp"
#include "matcher/search/explain/spelling.hpp"
#include "matcher/search/finish/placement.hpp"
#include "matcher/search/rewrite/feed_search.hpp"
#include "matcher/search/rewrite/spread_slots.hpp"
#include "matcher/search/rewrite/uneven.hpp"
#include "matcher/search/solver.hpp"
#include "matcher/search/validity.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>
#include <optional>

namespace allot {

using namespace matching;

namespace {

Jobspec within_one_hop(Jobspec jobspec) {
    jobspec.within.clear();
    jobspec.max_hops = std::min<Amount>(jobspec.max_hops.value_or(1), 1);
    return jobspec;
}

} // namespace

struct Matcher::Scratch {
    explicit Scratch(std::shared_ptr<const Cluster> cluster)
        : empty(std::move(cluster)), search(empty), solver(search), feeds(search.cluster) {}

    Outcome decide_with_feeds(const Jobspec& jobspec, const Occupancy& now,
                              const SearchOptions& given);
    Outcome decide_in_tree(const Jobspec& jobspec, const Occupancy& now,
                           const SearchOptions& given);
    Outcome decide(const Jobspec& jobspec, const Occupancy& now);
    Outcome decide_spread_slots(const Jobspec& jobspec, TypeId type, const Occupancy& now);
    Outcome decide_uneven(const Jobspec& jobspec, const Occupancy& now);
    Outcome try_alternatives(const Jobspec& jobspec, const Occupancy& now,
                             const UnevenSpread* uneven = nullptr);
    Outcome refuse(Verdict verdict, const Occupancy& occupancy, const UnevenSpread* uneven);

    const Occupancy empty;
    Search search;
    Solver solver;
    FeedIndex feeds;
    Choices choices;
    const SearchOptions* options = nullptr;
    OnRefusal on_refusal = OnRefusal::judge;
    bool explains_impossible = true;
};

Outcome Matcher::Scratch::decide_with_feeds(const Jobspec& jobspec, const Occupancy& now,
                                            const SearchOptions& given) {
    if (feeds.types() != 0)
        if (FeedSearch fed(jobspec, empty, feeds, search.work,
                           std::bind_front(&Scratch::decide_in_tree, this));
            fed.has_fed_slots())
            return fed.decide(now, given);
    return decide_in_tree(jobspec, now, given);
}

Outcome Matcher::Scratch::decide_in_tree(const Jobspec& jobspec, const Occupancy& now,
                                         const SearchOptions& given) {
    options = &given;
    explains_impossible = true;
    // An uneven spread is for what could never fit evenly, so that has to be judged.
    on_refusal = given.on_refusal == OnRefusal::judge || has_uneven(jobspec.resources)
                     ? OnRefusal::judge
                     : given.on_refusal;
    return decide(jobspec, now);
}

Outcome Matcher::Scratch::decide(const Jobspec& jobspec, const Occupancy& now) {
    for (const std::string* type : {&jobspec.within, &jobspec.spread, &jobspec.near}) {
        if (type->empty() || search.cluster.find_type(*type))
            continue;
        // Inside a batch job, the switches are only the ends of links.
        if (*type != "switch" || !search.cluster.has_switches() || type == &jobspec.spread)
            return {Verdict::impossible, {}, describe_unknown_type(search.cluster, *type)};
        if (type == &jobspec.within)
            return decide(within_one_hop(jobspec), now);
    }
    check_locality(search.cluster_index, jobspec);
    if (const auto type =
            jobspec.spread.empty() ? std::nullopt : search.cluster.find_type(jobspec.spread);
        type && search.cluster_index.only_on_hosts(set_of(*type)))
        return decide_spread_slots(jobspec, *type, now);
    return has_uneven(jobspec.resources) ? decide_uneven(jobspec, now)
                                         : try_alternatives(jobspec, now);
}

Outcome Matcher::Scratch::decide_spread_slots(const Jobspec& jobspec, TypeId type,
                                              const Occupancy& now) {
    Outcome outcome = decide(with_slots_spread(search.cluster_index, jobspec, type), now);
    drop_added_matches(jobspec, outcome.placement);
    return outcome;
}

Outcome Matcher::Scratch::decide_uneven(const Jobspec& jobspec, const Occupancy& now) {
    // Why the even spread is impossible matters only if the uneven one is too.
    explains_impossible = false;
    Outcome outcome = try_alternatives(jobspec, now);
    explains_impossible = true;
    if (outcome.verdict != Verdict::impossible)
        return outcome;
    if (search.plan.unknown_type() != nullptr)
        return refuse(Verdict::impossible, empty, nullptr);

    std::optional<UnevenSpread> uneven;
    std::string postscript = "; an uneven spread does not fit either";
    try {
        uneven.emplace(search.cluster, jobspec);
    } catch (const InputError& error) {
        postscript = fmt::format("; no uneven spread was tried, because {}", error.what());
    }
    if (uneven) {
        outcome = try_alternatives(uneven->jobspec(), now, &*uneven);
        if (outcome.verdict == Verdict::granted)
            uneven->gather(outcome.placement);
        if (outcome.verdict != Verdict::impossible || outcome.exceeds_most)
            return outcome;
    }
    outcome = try_alternatives(jobspec, empty);
    outcome.reason += postscript;
    return outcome;
}

/// Tries each combination of alternatives. A refusal speaks for the first that an empty machine
/// would hold, or else for the first of all.
Outcome Matcher::Scratch::try_alternatives(const Jobspec& jobspec, const Occupancy& now,
                                           const UnevenSpread* uneven) {
    std::optional<Outcome> refusal;
    choices.reset();
    do {
        search.plan.compile(jobspec, choices, uneven != nullptr);
        search.targets.reset();
        search.footprint.start(options->most, uneven != nullptr ? uneven->nodes() : plenty);
        search.hops.set(jobspec.max_hops);
        search.work.spend(4 * search.plan.size());
        const bool searchable = search.plan.unknown_type() == nullptr;
        if (searchable && solver.place(now, options->grows_ranges))
            return {Verdict::granted, finished_placement(search)};
        if (refusal && refusal->verdict == Verdict::busy)
            continue;
        if (on_refusal == OnRefusal::nothing)
            refusal = {Verdict::busy};
        else if (searchable && !now.classes().of(0).is_idle() &&
                 (on_refusal == OnRefusal::explain || solver.place_minimums(empty)))
            refusal = refuse(Verdict::busy, now, uneven);
        else if (!refusal)
            refusal = refuse(Verdict::impossible, empty, uneven);
    } while (choices.advance());
    return std::move(*refusal);
}

Outcome Matcher::Scratch::refuse(Verdict verdict, const Occupancy& occupancy,
                                 const UnevenSpread* uneven) {
    const bool is_busy = verdict == Verdict::busy;
    if (!is_busy && !explains_impossible)
        return {verdict};
    if (search.footprint.is_limited() && search.plan.unknown_type() == nullptr)
        if (auto reason = explain_limits(search, solver, occupancy, is_busy))
            return {.verdict = verdict,
                    .reason = std::move(reason->text),
                    .exceeds_most = reason->exceeds_most};
    if (search.plan.unknown_type() == nullptr)
        if (auto reason = explain_links(search, solver, occupancy, is_busy))
            return {verdict, {}, std::move(*reason)};
    if (uneven != nullptr)
        return {verdict,
                {},
                uneven->text() + ": an even spread can never fit, and no uneven one is free"};
    search.partial.start(occupancy);
    return {verdict, {}, explain_refusal(search, is_busy)};
}

Matcher::Matcher(std::shared_ptr<const Cluster> cluster)
    : scratch_(std::make_unique<Scratch>(std::move(cluster))) {}
Matcher::Matcher(Matcher&& other) noexcept = default;
Matcher& Matcher::operator=(Matcher&& other) noexcept = default;
Matcher::~Matcher() = default;

Outcome Matcher::match(const Jobspec& jobspec, const Occupancy& now, const SearchOptions& options) {
    scratch_->search.policy = options.policy;
    scratch_->search.work.start(options.work_limit);
    Outcome outcome;
    try {
        outcome = scratch_->decide_with_feeds(jobspec, now, options);
    } catch (const InputError& error) {
        outcome = {Verdict::invalid, {}, error.what()};
    } catch (const OutOfWork&) {
        outcome.verdict = Verdict::undecided;
        outcome.reason = fmt::format("the search found neither a placement nor a proof that there "
                                     "is none within its limit of {} steps",
                                     options.work_limit);
    }
    outcome.work = scratch_->search.work.spent();
    return outcome;
}

Outcome Matcher::match_empty(const Jobspec& jobspec, const SearchOptions& options) {
    return match(jobspec, scratch_->empty, options);
}

} // namespace allot
