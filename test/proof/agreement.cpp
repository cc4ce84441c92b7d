// The matcher against exhaustive search, on random sequences of requests and releases.
//
//   ALLOT_PROOF_SEED    the first sequence's seed; each next sequence takes the next number
//   ALLOT_PROOF_CASES   stop after the sequence in which so many requests have been compared
//
// So ALLOT_PROOF_SEED=17 ALLOT_PROOF_CASES=1 runs sequence 17 alone. After a crash, the line
// number that Check prints is the seed. CK_FORK=no lifts the time limit, for long runs.

#include "test/proof/exhaust.hpp"
#include "test/proof/generate.hpp"
#include "test/proof/report.hpp"
#include "test/support/setting.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

namespace allot::proof {
namespace {

using test::setting;

constexpr int steps_in_sequence = 24;
constexpr int most_reports = 5;

struct Generator {
    Tree (*tree)(Dice&);
    Jobspec (*jobspec)(Dice&, const Tree&);
    int cases; ///< unless ALLOT_PROOF_CASES says otherwise
};
constexpr Generator generators[] = {{random_tree, random_jobspec, 5000},
                                    {random_tree, random_spread_slots, 5000},
                                    {random_network, random_job_with_hops, 2500},
                                    {random_gpu_nodes, random_gpu_sets, 2500},
                                    {random_feeds, random_fed_slots, 2500}};

struct Tally {
    std::map<Verdict, int> verdicts;
    int cases = 0;
    int tight = 0;
    int too_large = 0;
};

Step random_change(Dice& dice, const Tree& tree, const Trial& trial) {
    const std::vector<int> drained = members(trial.load().drained & tree.hosts());
    if (!drained.empty() && dice.percent(40))
        return {.action = Step::Action::undrain, .host = tree[dice.one_of(drained)].name};
    if (trial.jobs().empty() || dice.percent(8))
        return {.action = Step::Action::drain,
                .host = tree[dice.one_of(members(tree.hosts()))].name};
    return {.action = Step::Action::release, .job = dice.one_of(trial.jobs())};
}

void compare_one_request(Dice& dice, Scenario& scenario, Trial& trial, Generator generator,
                         Tally& tally) {
    Step& step = scenario.steps.emplace_back();
    step.job = static_cast<int>(scenario.steps.size());
    step.jobspec = generator.jobspec(dice, scenario.tree);
    step.most = random_most(dice, scenario.tree);
    try {
        const bool tight =
            dice.percent(65) && tighten(dice, scenario.tree, trial.load(), step.most, step.jobspec);
        step.shuffled = step.jobspec;
        shuffle_siblings(dice, step.shuffled.resources);
        ++tally.verdicts[trial.allocate(step)];
        ++tally.cases;
        tally.tight += tight ? 1 : 0;
    } catch (const TooLarge&) {
        scenario.steps.pop_back();
        ++tally.too_large;
    }
}

/// Returns whether the two agreed throughout.
bool run_sequence(int seed, Generator generator, Tally& tally) {
    Dice dice(seed);
    Scenario scenario{generator.tree(dice), dice.percent(50) ? Policy::pack : Policy::low};
    try {
        Trial trial(scenario.tree, scenario.policy);
        for (int step = 0; step < steps_in_sequence; ++step)
            if (dice.percent(trial.jobs().empty() ? 3 : 35))
                trial.take(scenario.steps.emplace_back(random_change(dice, scenario.tree, trial)));
            else
                compare_one_request(dice, scenario, trial, generator, tally);
        trial.finish();
        return true;
    } catch (const std::exception&) {
        fmt::print(stderr, "\n# ALLOT_PROOF_SEED={} ALLOT_PROOF_CASES=1\n{}", seed,
                   report(scenario));
        ++tally.cases;
        return false;
    }
}

// Too rare for a short run: an uneven spread over nodes that order their inner requests
// differently, and a limit on cores for a whole rack in which a host is down.
TEST(matcher_agrees_in_rare_cases) {
    Tally tally;
    for (const int seed : {2748, 7294, 9584, 11198, 17740})
        ck_assert(run_sequence(seed, generators[0], tally));
}

TEST_ROWS(matcher_agrees_with_exhaustive_search, std::size(generators)) {
    const int cases = setting("ALLOT_PROOF_CASES", generators[row].cases);
    Tally tally;
    int disagreements = 0;
    for (int seed = setting("ALLOT_PROOF_SEED", 1);
         tally.cases < cases && disagreements < most_reports; ++seed) {
        _mark_point("ALLOT_PROOF_SEED", seed);
        disagreements += run_sequence(seed, generators[row], tally) ? 0 : 1;
    }
    fmt::print(stderr,
               "{} requests: {} granted, {} busy, {} impossible; {} at the edge of fitting. "
               "{} more were too large to search exhaustively.\n",
               tally.cases, tally.verdicts[Verdict::granted], tally.verdicts[Verdict::busy],
               tally.verdicts[Verdict::impossible], tally.tight, tally.too_large);
    ck_assert_int_eq(disagreements, 0);

    // A generator that drifts toward easy cases would pass while proving little.
    if (cases < 1000)
        return;
    for (const Verdict verdict : {Verdict::granted, Verdict::busy, Verdict::impossible})
        ck_assert_int_gt(tally.verdicts[verdict], tally.cases / 8);
    ck_assert_int_gt(tally.tight, tally.cases / 8);
    ck_assert_int_lt(tally.too_large, tally.cases / 100);
}

} // namespace
} // namespace allot::proof
