// Begin times, dependencies, priorities, preemption, elastic allocations and ownership.

#include "test/plugin/rig.hpp"

#include <fmt/core.h>

namespace allot::plugin {
namespace {

using Events = std::vector<std::string>;

const Settings with_operator{.grace = 10, .operator_key = "sesame"};

TEST(a_begin_time_is_kept_and_is_backfilled_around) {
    Rig rig(two_racks, {.grace = 0});
    const Result& later = rig.create("nodes=4 begin=now+1hour time=60 name=later");
    ASSERT_TEXT(rig.status("later"), "pending: its begin time is in 1h; estimated start in 1h");
    ASSERT_OUTCOME(rig.create("nodes=1 time=3601 now", "b"), "busy");
    ASSERT_OUTCOME(rig.create("nodes=1 now", "b"), "busy");
    ASSERT_OUTCOME(rig.create("nodes=1 time=3600", "b"), "n0 0-3 slots=1");
    ASSERT_OUTCOME(rig.create("nodes=5 begin=now+1hour"), "never");
    rig.pass(3599);
    ASSERT_OUTCOME(later, "waits");
    rig.pass(1);
    ASSERT_TEXT(rig.query(PMIX_TIME_REMAINING, "name=later"), "60");
}

TEST(resources_come_free_and_are_booked_again) {
    Rig rig(two_racks, {.grace = 0});
    rig.create("nodes=4 time=100");
    rig.create("nodes=4 begin=now+150seconds time=100");
    rig.create("nodes=4 time=60 name=long", "b");
    ASSERT_CONTAINS(rig.status("long"), "estimated start in 4m10s");
    const Result& brief = rig.create("nodes=4 time=50", "b");
    rig.pass(100);
    ck_assert(!brief.waits());
}

TEST(a_dependent_starts_on_release_and_is_refused_on_expiry) {
    Rig rig(two_racks, {.grace = 0});
    const Result& first = rig.create("nodes=1");
    const Result& second = rig.create("nodes=1");
    rig.create("nodes=1 time=10");
    const Result& after_both = rig.create("cpus=1 after=1,2 name=both");
    const Result& doomed = rig.create("cpus=1 after=3");
    const Result& chained = rig.create(fmt::format("cpus=1 after={}", doomed.number));
    ASSERT_OUTCOME(rig.create("cpus=1 after=99"), "not found");
    ASSERT_OUTCOME(rig.create("nodes=1", "b"), "n3 0-3 slots=1");
    rig.release(first);
    ASSERT_TEXT(rig.status("both"), "pending: it waits for allocation 2 to be released");
    rig.release(second);
    ck_assert(!after_both.waits());
    rig.pass(10);
    ASSERT_OUTCOME(doomed, "cancelled");
    ASSERT_OUTCOME(chained, "cancelled");
    ASSERT_OUTCOME(rig.create("cpus=1 after=3"), "cancelled");
    ck_assert(!rig.create("cpus=1 after=1").waits());
}

TEST(a_higher_priority_goes_first_and_takes_the_key) {
    Rig rig(two_racks + "queues: {low: {default: true}, urgent: {priority: 5}}", with_operator);
    const Result* holder = &rig.create("nodes=4 time=100");
    const Result& humble = rig.create("nodes=4 time=9 priority=-1");
    const Result& plain = rig.create("nodes=4 time=9");
    const Result& urgent = rig.create("nodes=4 time=9 queue=urgent");
    ASSERT_OUTCOME(rig.create("nodes=4 priority=1"), "not yours");
    const Result& highest = rig.create("nodes=4 time=9 priority=6 key=sesame");
    for (const Result* next : {&highest, &urgent, &plain, &humble}) {
        ASSERT_OUTCOME(*next, "waits");
        rig.release(*std::exchange(holder, next));
        ck_assert(!next->waits());
    }
}

TEST(a_request_waits_on_without_its_caller_and_across_a_restart) {
    Rig rig;
    const Result& holder = rig.create("nodes=4");
    const Result& detached = rig.create("nodes=2 nowait name=detached time=50", "b");
    const Result& dependent = rig.create("nodes=1 nowait after=2", "b");
    ASSERT_OUTCOME(detached, "pending");
    rig.scheduler().depart("b", std::nullopt);
    ASSERT_OUTCOME(rig.ask(ALLOT_CANCEL, "id=2", "c"), "not yours");

    Rig next(two_racks, {}, rig.scheduler().ledger().snapshot());
    ck_assert(next.status("detached").starts_with("pending: "));
    next.release(holder);
    ASSERT_CONTAINS(next.status("detached"), "granted: allocation 2 has 2 nodes");
    ck_assert(next.events == Events{"+0 decided 2"});
    ASSERT_OUTCOME(next.release(detached), "ended");
    ASSERT_OUTCOME(next.release(dependent), "ended");
    ck_assert(next.scheduler().ledger().requests().empty());
}

TEST(no_more_is_preempted_than_is_needed) {
    Rig rig(two_racks, with_operator);
    rig.create("list=n0");
    rig.create("list=n1 preemptible name=spared");
    rig.create("list=n2 preemptible priority=-1");
    rig.create("list=n3 preemptible name=victim");
    rig.create("nodes=1", "b");
    const Result& hopeless = rig.create("nodes=4 priority=1 key=sesame", "c");
    ck_assert(rig.events == Events({"+0 preempt 3 10", "+0 expire 3 10"}));
    rig.ask(ALLOT_CANCEL, "", "c");
    ASSERT_OUTCOME(hopeless, "cancelled");

    const Result& urgent = rig.create("list=n3 priority=1 key=sesame", "c");
    ck_assert_int_eq(rig.events.size(), 4);
    ASSERT_TEXT(rig.status("victim"),
                "expired: allocation 4 was preempted, and is taken back in 10s");
    rig.pass(9);
    ASSERT_OUTCOME(urgent, "waits");
    rig.pass(1);
    ASSERT_OUTCOME(urgent, "n3 0-3 slots=1");
    ck_assert(rig.status("spared").starts_with("granted"));
}

TEST(preemption_begins_as_soon_as_it_would_be_enough) {
    Rig rig(two_racks, {.grace = 10, .operator_key = "sesame"});
    rig.create("nodes=2 time=50");
    rig.create("nodes=2 time=55 preemptible", "b");
    const Result& urgent = rig.create("nodes=4 priority=1 key=sesame", "c");
    rig.pass(59);
    ASSERT_OUTCOME(urgent, "waits");
    rig.pass(1);
    ck_assert(!urgent.waits());
}

TEST(a_loan_of_memory_that_outlasts_its_lender_is_still_only_lent) {
    Rig rig;
    const Result& lender = rig.create("list=n0 cpus=1 mem=10000 time=20");
    rig.release(lender, "nodes=1 lend=100");
    ASSERT_OUTCOME(rig.create("list=n0 cpus=1 mem=10000 now", "b"), "busy");
    ASSERT_OUTCOME(rig.create("list=n0 cpus=1 mem=10000 time=100", "b"), "n0 0 slots=1");
}

TEST(an_elastic_allocation_chooses_what_to_give_back_and_is_offered_it_again) {
    Rig rig(two_racks, {.grace = 10});
    const Result& elastic = rig.create("nodes=1-4 elastic");
    const Result& other = rig.create("nodes=2", "b");
    ck_assert(rig.events == Events{"+0 shrink 1 nodes=2 10"});
    rig.release(elastic, "list=n0,n2");
    ASSERT_OUTCOME(other, "n0,n2 0-3;0-3 slots=2");
    rig.pass(20);
    rig.release(other);
    ck_assert(rig.events == Events({"+0 shrink 1 nodes=2 10", "+20 offer 1 nodes=2"}));
    ASSERT_OUTCOME(rig.extend(elastic, "nodes=2"), "n1,n3,n0,n2 0-3;0-3;0-3;0-3 slots=4");
}

TEST(an_elastic_allocation_that_does_not_shrink_is_shrunk_but_not_below_its_minimum) {
    Rig rig(two_racks, {.grace = 10});
    rig.create("nodes=2-4 elastic name=elastic");
    rig.create("nodes=3 timeout=1", "b");
    rig.pass(1);
    ck_assert(rig.events.empty());
    const Result& other = rig.create("nodes=1", "b");
    rig.pass(10);
    ck_assert(rig.events == Events({"+1 shrink 1 nodes=1 10", "+11 lost 1 n3"}));
    ASSERT_OUTCOME(other, "n3 0-3 slots=1");
    ASSERT_CONTAINS(rig.status("elastic"), "has 3 nodes");
}

TEST(an_elastic_allocation_that_has_shrunk_owes_nothing_though_it_grows_again) {
    Rig rig(two_racks, {.grace = 10});
    const Result& elastic = rig.create("nodes=1-4 elastic");
    rig.create("list=n3", "b");
    rig.is_lazy = true;
    rig.release(elastic, "list=n0");
    rig.extend(elastic, "nodes=1");
    rig.pass(10);
    ck_assert(rig.events == Events{"+0 shrink 1 nodes=1 10"});
}

TEST(nothing_is_taken_for_a_waiter_that_has_gone) {
    Rig rig(two_racks, {.grace = 10});
    rig.create("nodes=2-4 elastic name=elastic");
    rig.create("nodes=1 timeout=5", "b");
    rig.pass(60);
    ASSERT_CONTAINS(rig.status("elastic"), "has 4 nodes");
}

TEST(a_range_starts_as_soon_as_its_minimum_is_free) {
    Rig rig;
    const Result& three = rig.create("nodes=3");
    const Result& range = rig.create("nodes=2-9", "b");
    rig.release(three, "nodes=2");
    ASSERT_CONTAINS(range.outcome(), "slots=3");
}

TEST(an_allocation_is_found_by_name_only_where_that_is_safe) {
    Rig rig;
    rig.create("nodes=1 name=first", "a1");
    rig.create("nodes=1 name=second", "a1");
    rig.create("nodes=1 name=open share", "a1");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "name=first", "a1"), "ended");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "name=second", "a2"), "not found");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "id=2", "a2"), "not yours");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "id=3", "b"), "not yours");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "id=3", "a2"), "ended");
    rig.scheduler().depart("a1", std::nullopt);
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "name=second", "b"), "not found");
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "name=second", "a2"), "ended");
    ASSERT_TEXT(rig.free(), all_free);
}

TEST(an_ephemeral_allocation_ends_with_its_target) {
    Rig rig;
    rig.create("nodes=4 target=a2 ephemeral name=gift", "a1");
    rig.scheduler().depart("a1", std::nullopt);
    ASSERT_OUTCOME(rig.ask(PMIX_ALLOC_RELEASE, "nodes=3", "a2"), "n0 0-3 slots=1");
    rig.scheduler().depart("a2", std::nullopt);
    ASSERT_TEXT(rig.free(), all_free);
}

TEST(nothing_is_granted_past_the_clusters_own_end) {
    Rig rig(two_racks + fmt::format("expires: {}\n", Rig::start + 100));
    ASSERT_OUTCOME(rig.create("nodes=1 time=101"), "never");
    const Result& holder = rig.create("nodes=4 name=holder");
    ASSERT_TEXT(rig.query(PMIX_TIME_REMAINING, "name=holder"), "100");
    const Result& late = rig.create("nodes=1 time=60");
    rig.pass(40);
    ASSERT_OUTCOME(late, "never");
    rig.release(holder);
    ASSERT_OUTCOME(rig.extend(rig.create("nodes=1 time=50"), "time=11"), "never");
    rig.pass(60);
    ASSERT_OUTCOME(rig.create("cpus=1"), "never");
}

} // namespace
} // namespace allot::plugin
