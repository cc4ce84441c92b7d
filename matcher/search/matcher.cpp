#include "matcher/search/matcher.hpp"

#include "matcher/search/explain/reason.hpp"
#include "matcher/search/repeats.hpp"
#include "matcher/search/solver.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>
#include <optional>

namespace allot {

using namespace matching;

struct Matcher::Scratch {
    explicit Scratch(std::shared_ptr<const Cluster> cluster)
        : empty(std::move(cluster)), search(empty), solver(search) {}

    Outcome decide(const Jobspec& jobspec, const Occupancy& now);
    Outcome grant();
    Outcome refuse(Verdict verdict, const Occupancy& occupancy);

    const Occupancy empty;
    Search search;
    Solver solver;
    Choices choices;
};

/// Tries each combination of alternatives. A refusal speaks for the first that an empty machine
/// would hold, or else for the first of all.
Outcome Matcher::Scratch::decide(const Jobspec& jobspec, const Occupancy& now) {
    std::optional<Outcome> refusal;
    choices.reset();
    do {
        search.plan.compile(jobspec, choices);
        search.targets.reset();
        search.work.spend(4 * search.plan.size());
        const bool searchable = search.plan.unknown_type() == nullptr;
        if (searchable && solver.place_minimums(now))
            return grant();
        if (refusal && refusal->verdict == Verdict::busy)
            continue;
        if (searchable && !now.classes().of(0).is_idle() && solver.place_minimums(empty))
            refusal = refuse(Verdict::busy, now);
        else if (!refusal)
            refusal = refuse(Verdict::impossible, empty);
    } while (choices.advance());
    return std::move(*refusal);
}

Outcome Matcher::Scratch::grant() {
    if (search.plan.has_ranges())
        solver.grow_ranges();
    return {Verdict::granted, {with_repeats(search), search.plan.labels()}};
}

Outcome Matcher::Scratch::refuse(Verdict verdict, const Occupancy& occupancy) {
    search.partial.start(occupancy);
    return {verdict, {}, explain_refusal(search, verdict == Verdict::busy)};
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
        outcome = scratch_->decide(jobspec, now);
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
