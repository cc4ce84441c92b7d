// Job steps: nothing is granted again while processes run on it.

#include "test/plugin/rig.hpp"

namespace allot::plugin {
namespace {

using Events = std::vector<std::string>;

TEST(a_step_takes_idle_slots_only) {
    Rig rig;
    const Result& held =
        rig.create("nodes=1 slot={label=io cpp=1} slot={label=work slots=2 cpp=1}");
    ASSERT_OUTCOME(rig.ask(ALLOT_START_STEP, "id=9"), "not found");
    ASSERT_OUTCOME(rig.ask(ALLOT_START_STEP, "id=1", "b"), "not yours");
    ck_assert_int_eq(rig.ask(ALLOT_START_STEP, "label=work run=solver").step, 1);
    ASSERT_TEXT(rig.ask(ALLOT_START_STEP, "slots=2 id=" + held.id).reason,
                "it needs 2 slots, and allocation 1 has 1 idle");
    ASSERT_CONTAINS(rig.query(ALLOT_QUERY_LIST),
                    R"("steps":[{"id":1,"command":"solver","ranks":2)");
    ASSERT_OUTCOME(rig.ask(ALLOT_END_STEP, "step=1", "b"), "not yours");
    rig.ask(ALLOT_END_STEP, "step=1 ranks=1");
    ck_assert_int_eq(rig.ask(ALLOT_START_STEP, "slots=2").step, 2);
}

TEST(a_release_stops_only_the_ranks_in_its_way_and_waits_for_them) {
    Rig rig;
    const Result& held = rig.create("nodes=4 run=app");
    const Result& next = rig.create("list=n3", "b");
    const Result& release = rig.release(held, "list=n3");
    ck_assert(rig.events == Events{"+0 stop 1 step=1 ranks=3 30"});
    rig.pass(1000);
    ck_assert(release.waits() && next.waits());
    rig.ask(ALLOT_END_STEP, "step=1 ranks=3");
    ck_assert(!release.waits() && !next.waits());

    const Result& rest = rig.release(held);
    ASSERT_TEXT(rig.events.back(), "+1000 stop 1 step=1 ranks=0-2 30");
    ASSERT_OUTCOME(rig.extend(held, "cpus=1"), "not found");
    rig.scheduler().depart("a", 0);
    ASSERT_OUTCOME(rest, "ended");
}

TEST(an_expired_allocation_outlasts_its_grace_period_while_ranks_run) {
    Rig rig;
    rig.create("nodes=4 time=10 run=app name=slow");
    const Result& next = rig.create("nodes=4 time=10", "b");
    rig.pass(100);
    ck_assert(rig.events == Events({"+10 expire 1 30", "+10 stop 1 step=1 ranks=0-3 30"}));
    ASSERT_CONTAINS(rig.status("slow"), "as soon as its ranks have ended");
    ASSERT_OUTCOME(next, "waits");
    rig.ask(ALLOT_END_STEP, "step=1");
    ck_assert(!next.waits());
}

TEST(a_step_that_could_not_start_gives_its_place_in_the_queue_back_once) {
    Rig rig;
    rig.create("nodes=4 ephemeral run=task");
    const Result& later = rig.create("nodes=4", "b");
    const Result& again = rig.create("nodes=4 ephemeral run=task step=1");
    const Result& copy = rig.create("nodes=4 step=1");
    ASSERT_OUTCOME(rig.create("nodes=4 step=1", "b"), "not yours");
    rig.ask(ALLOT_END_STEP, "step=1");
    ck_assert(!again.waits() && later.waits() && copy.waits());
    rig.ask(ALLOT_END_STEP, "step=2");
    ck_assert(!later.waits() && copy.waits());
}

TEST(an_allocation_made_for_a_step_ends_with_it) {
    Rig rig;
    rig.create("cpus=2 ephemeral run=task name=task");
    rig.ask(ALLOT_END_STEP, "step=1 ranks=0");
    ck_assert(rig.status("task").starts_with("granted"));
    rig.ask(ALLOT_END_STEP, "step=1 ranks=1");
    ASSERT_OUTCOME(rig.ask(ALLOT_END_STEP, "step=1"), "ended");
    ASSERT_TEXT(rig.free(), all_free);
}

TEST_ROWS(ranks_that_another_runs_outlive_the_job_that_started_them, 2) {
    Rig rig;
    const bool outlasts = row == 1;
    rig.create(outlasts ? "nodes=4 inherit=2" : "nodes=4 ephemeral", "a1");
    rig.ask(ALLOT_START_STEP, "slots=2", "a1");
    rig.ask(ALLOT_START_STEP, "step=1 ranks=1", "a2");
    rig.scheduler().depart("a1", std::nullopt);
    ck_assert(rig.events == (outlasts ? Events{} : Events{"+0 stop 1 step=1 ranks=1 30"}));
    rig.reload(two_racks);
    ASSERT_OUTCOME(rig.create("cpus=1 now", "b"), "busy");
    rig.scheduler().depart("a2", std::nullopt);
    ASSERT_TEXT(rig.free(), all_free);
}

TEST(a_slot_stays_busy_when_a_reload_lengthens_its_hosts_name) {
    Rig rig("{version: 1, nodes: {hosts: 'n[0-1]', cores: 1}}");
    const Result& held = rig.create("nodes=2 run=app");
    rig.reload("{version: 1, nodes: {hosts: 'n[0-1].hpc.example', cores: 1}}");
    ASSERT_OUTCOME(rig.ask(ALLOT_START_STEP, ""), "busy");
    ASSERT_OUTCOME(rig.release(held, "list=n1"), "waits");
    ck_assert(rig.events == Events{"+0 stop 1 step=1 ranks=1 30"});
}

TEST(a_job_releases_one_of_the_cores_that_it_was_launched_on) {
    Rig rig("{version: 1, nodes: {hosts: n0, cores: 4}}");
    rig.scheduler().reserve({"a", 0, 1000}, rig.scheduler().ledger().cluster().hosts()[0],
                            IdSet::parse("0-1"));
    ASSERT_CONTAINS(rig.query(ALLOT_QUERY_LIST), R"("name":"allot.launch")");
    ASSERT_OUTCOME(rig.ask(ALLOT_START_STEP, "id=1"), "busy");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, ""), "not found");
    rig.create("cpus=1");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "these=1"), "n0 0 slots=1");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, ""), "ended");
    ASSERT_OUTCOME(rig.create("cpus=3", "b"), "n0 1-3 slots=3");
    ck_assert_int_eq(rig.scheduler().ledger().snapshot().records.size(), 2);
}

} // namespace
} // namespace allot::plugin
