// A dependency knows how the work on its allocation ended.

#include "test/plugin/state_file.hpp"

#include <fmt/core.h>

#include <functional>

namespace allot::plugin {
namespace {

/// What happens to allocation 1, on which step 1 of the namespace a2 runs.
struct Ending {
    std::function<void(Rig&)> act;
    bool succeeds;
};

void end_step(Rig& rig, const char* how) {
    rig.ask(ALLOT_END_STEP, fmt::format("step=1 {}", how));
}

void release(Rig& rig) {
    rig.ask(PMIX_ALLOC_RELEASE, "id=1");
}

const Ending endings[] = {
    {[](Rig& rig) { end_step(rig, "code=0"), release(rig); }, true},
    {[](Rig& rig) { end_step(rig, ""), release(rig); }, true},
    {[](Rig& rig) { end_step(rig, "code=1"), release(rig); }, false},
    {[](Rig& rig) { end_step(rig, "ranks=0 code=-11"), end_step(rig, "code=0"), release(rig); },
     false},
    {[](Rig& rig) { release(rig), end_step(rig, "code=0"); }, false},
    {[](Rig& rig) { rig.scheduler().depart("a2", std::nullopt), release(rig); }, false},
    {[](Rig& rig) { end_step(rig, "code=0"), rig.pass(200); }, false},
};

TEST_ROWS(each_scheme_follows_how_the_allocation_ended, std::size(endings)) {
    const bool succeeds = endings[row].succeeds;
    Rig rig;
    const Result& first = rig.create("cpus=2 time=100");
    rig.ask(ALLOT_START_STEP, "id=" + first.id, "a2");
    const Result& ok = rig.create("cpus=1 after=afterok:1", "b");
    const Result& any = rig.create("cpus=1 after=afterany:1", "b");
    const Result& not_ok = rig.create("cpus=1 after=afternotok:1", "b");
    ck_assert(ok.waits() && any.waits() && not_ok.waits());
    endings[row].act(rig);
    ck_assert(!ok.waits() && !any.waits() && !not_ok.waits());
    ck_assert_int_eq(any.status, PMIX_SUCCESS);
    ck_assert_int_eq((succeeds ? ok : not_ok).status, PMIX_SUCCESS);
    ASSERT_OUTCOME(succeeds ? not_ok : ok, "cancelled");

    Rig after(two_racks, {}, StateFile().save_and_load(rig), rig.scheduler().now());
    ck_assert_int_eq(after.create("cpus=1 after=1").status == PMIX_SUCCESS, succeeds);
    ck_assert_int_eq(after.create("cpus=1 after=afternotok:1").status == PMIX_SUCCESS, !succeeds);
}

TEST(a_request_that_is_refused_has_not_succeeded) {
    Rig rig;
    rig.create("nodes=1");
    rig.create("nodes=4 name=big");
    const Result& ok = rig.create("cpus=1 after=2");
    const Result& cleanup = rig.create("cpus=1 after=afternotok:3");
    rig.ask(ALLOT_CANCEL, "name=big");
    ASSERT_TEXT(ok.reason, "it depends on allocation 2, which did not succeed");
    ASSERT_OUTCOME(cleanup, "n1 0 slots=1");
}

TEST(only_its_own_user_can_fail_a_step) {
    Rig rig;
    rig.create("cpus=1 run=app");
    ASSERT_OUTCOME(rig.ask(ALLOT_END_STEP, "step=1 code=1", "b"), "not yours");
    end_step(rig, "");
    release(rig);
    ck_assert_int_eq(rig.create("cpus=1 after=1").status, PMIX_SUCCESS);
}

TEST(a_failure_and_the_schemes_that_wait_for_it_survive_a_restart) {
    Rig before;
    const Result& first = before.create("cpus=1 run=app");
    const Result& second = before.create("cpus=1");
    before.create("cpus=1 nowait name=ok after=1");
    before.create("cpus=1 nowait name=cleanup after=afternotok:1,2");
    end_step(before, "code=1");
    before.release(second);
    Rig after(two_racks, {.max_history = 1}, StateFile().save_and_load(before));
    after.release(first);
    ASSERT_CONTAINS(after.status("cleanup"), "granted");
    ck_assert(!after.scheduler().ledger().find(3) && after.scheduler().waiters().empty());
}

} // namespace
} // namespace allot::plugin
