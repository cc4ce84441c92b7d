// The queue's referee: seeded random runs of a real scheduler, judged by a model that shares no
// logic with it. ALLOT_SEEDS asks for more runs, and ALLOT_FIRST_SEED for others. With
// ALLOT_REDUCE=1, each run that fails is cut down to a short one, which is printed.

#include "test/queue/trial.hpp"
#include "test/support/setting.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

namespace allot::referee {
namespace {

using test::setting;

constexpr int seeds_in_row = 2;

void print_reduced(int seed, const Scenario& scenario) {
    const Scenario reduced = reduce(scenario);
    const Verdict verdict = play(reduced);
    fmt::print(stderr, "seed {}, reduced, with {}:\n{}{}\n\n", seed, reduced.config.text(),
               verdict.transcript, verdict.fault);
}

TEST_ROWS(the_queue_keeps_its_promises, setting("ALLOT_SEEDS", 100) / seeds_in_row) {
    const int first = setting("ALLOT_FIRST_SEED", 0) + row * seeds_in_row;
    int guarantees_met = 0;
    for (int seed = first; seed < first + seeds_in_row; ++seed) {
        const Scenario scenario = interrupted(random_scenario(seed), seed);
        const Verdict verdict = play(scenario);
        guarantees_met += verdict.guarantees_met;
        if (!verdict.fault.empty() && setting("ALLOT_REDUCE", 0) != 0)
            print_reduced(seed, scenario);
        ck_assert_msg(verdict.fault.empty(), "seed %d: %s", seed, verdict.fault.c_str());
    }
    ck_assert_int_gt(guarantees_met, 0);
}

} // namespace
} // namespace allot::referee
