// Order, backfill, time and limits.

#include "test/plugin/rig.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot::plugin {
namespace {

const std::string with_queues = two_racks + R"(
queues:
  batch: {default: true, max_nodes: 2, max_time: 1000, default_time: 100}
  edge: {requires: "host:n3"}
)";

TEST(waiters_are_served_in_order) {
    Rig rig;
    const Result& all = rig.create("nodes=4");
    const Result& first = rig.create("nodes=3 name=first", "b");
    const Result& second = rig.create("nodes=2", "c");
    const Result& third = rig.create("nodes=3", "b");
    ASSERT_OUTCOME(rig.create("nodes=1 now"), "busy");
    ASSERT_OUTCOME(rig.create("nodes=5"), "never");
    ck_assert(rig.status("first").starts_with("pending: "));
    rig.release(all);
    ck_assert(!first.waits() && second.waits() && third.waits());
    rig.release(first);
    ck_assert(!second.waits() && third.waits());
    rig.release(second);
    ck_assert(!third.waits());
}

TEST(backfill_takes_only_what_is_back_in_time) {
    Rig rig;
    rig.create("nodes=3 time=100");
    const Result& large = rig.create("nodes=4 name=large", "b");
    ASSERT_CONTAINS(rig.status("large"), "; estimated start in 2m10s");
    const Result& unlimited = rig.create("cpus=1 name=unlimited", "c");
    ASSERT_TEXT(rig.status("unlimited"), "pending: what it needs is kept for request 2, "
                                         "and can be had for at most 1m40s");
    ASSERT_OUTCOME(rig.create("cpus=1 time=101 now", "c"), "busy");
    ASSERT_OUTCOME(rig.create("cpus=1 time=100", "c"), "n3 0 slots=1");
    rig.pass(129);
    ASSERT_OUTCOME(large, "waits");
    rig.pass(1);
    ck_assert(!large.waits() && unlimited.waits());
}

TEST(backfill_may_keep_what_the_oldest_does_not_need) {
    Rig rig;
    rig.create("list=n0");
    const Result& oldest = rig.create("list=n0,n1", "b");
    ASSERT_OUTCOME(rig.create("nodes=2", "c"), "n2,n3 0-3;0-3 slots=2");
    const Result& blocked = rig.create("cpus=1 time=1", "c");
    ASSERT_OUTCOME(blocked, "waits");
    ASSERT_OUTCOME(rig.ask(ALLOT_CANCEL, "", "b"), "ended");
    ASSERT_OUTCOME(oldest, "cancelled");
    ASSERT_OUTCOME(blocked, "n1 0 slots=1");
}

TEST(an_early_release_brings_the_plan_forward) {
    Rig rig;
    rig.create("nodes=2 time=100");
    const Result& slow = rig.create("nodes=1 time=1000");
    rig.create("nodes=4 name=large", "b");
    ASSERT_OUTCOME(rig.create("cpus=1 time=50", "c"), "n3 0 slots=1");
    rig.release(slow);
    ASSERT_OUTCOME(rig.create("cpus=1 time=500 now", "c"), "busy");
    ASSERT_CONTAINS(rig.status("large"), "estimated start in 2m10s");
}

TEST(a_stream_of_small_jobs_does_not_starve_a_large_one) {
    Rig rig;
    std::deque<const Result*> small;
    for (int count = 0; count < 4; ++count)
        small.push_back(&rig.create("nodes=1"));
    const Result& large = rig.create("nodes=4", "b");
    for (int count = 0; count < 4; ++count) {
        small.push_back(&rig.create("nodes=1"));
        rig.release(*small[count]);
    }
    ASSERT_OUTCOME(large, "n0,n1,n2,n3 0-3;0-3;0-3;0-3 slots=4");
}

TEST(a_holder_that_the_oldest_waits_for_may_grow_but_not_stay_longer) {
    Rig rig;
    const Result& timed = rig.create("nodes=1 time=100");
    rig.create("nodes=4", "b");
    ASSERT_OUTCOME(rig.extend(timed, "time=1"), "busy");

    Rig unlimited;
    const Result& holder = unlimited.create("nodes=1");
    unlimited.create("nodes=4", "b");
    ASSERT_OUTCOME(unlimited.extend(holder, "nodes=1"), "n0,n1 0-3;0-3 slots=2");
}

TEST(later_waiters_get_estimates_too) {
    Rig rig(two_racks, {.grace = 0});
    rig.create("nodes=4 time=100");
    rig.create("nodes=3 time=50 name=second");
    rig.create("nodes=2 name=third");
    rig.create("nodes=4 name=fourth");
    ASSERT_CONTAINS(rig.status("second"), "estimated start in 1m40s");
    ASSERT_CONTAINS(rig.status("third"), "estimated start in 2m30s");
    ck_assert(rig.status("fourth").find("estimated") == std::string::npos);
}

TEST(a_waiter_for_a_drained_node_holds_nobody_up) {
    Rig rig(two_racks, {.operator_key = "sesame"});
    ASSERT_OUTCOME(rig.ask(ALLOT_DRAIN, "list=n0"), "not yours");
    ASSERT_OUTCOME(rig.ask(ALLOT_DRAIN, "list=n1,n9 key=sesame"), "not found");
    ASSERT_OUTCOME(rig.ask(ALLOT_DRAIN, "list=n0 key=sesame why=fan"), "ended");
    const Result& all = rig.create("nodes=4");
    const Result& rest = rig.create("nodes=3", "b");
    ASSERT_OUTCOME(rest, "n1,n2,n3 0-3;0-3;0-3 slots=3");
    ASSERT_CONTAINS(rig.query(ALLOT_QUERY_LIST), R"("drained":[{"node":"n0","reason":"fan"}])");
    rig.ask(ALLOT_UNDRAIN, "list=n0 key=sesame");
    ASSERT_OUTCOME(rig.create("nodes=1 now", "c"), "busy");
    rig.release(rest);
    ck_assert(!all.waits());
}

TEST(a_wait_ends_by_timeout_cancellation_or_departure) {
    Rig rig;
    rig.create("nodes=4");
    const Result& timed = rig.create("nodes=1 timeout=5 name=timed", "b");
    const Result& named = rig.create("nodes=1 name=named", "b");
    const Result& numbered = rig.create("nodes=1", "b");
    const Result& orphan = rig.create("nodes=1 name=orphan", "c");
    ASSERT_OUTCOME(rig.ask(ALLOT_CANCEL, "", "b"), "bad");
    ASSERT_OUTCOME(rig.ask(ALLOT_CANCEL, "name=named", "c"), "not yours");
    ASSERT_OUTCOME(rig.ask(ALLOT_CANCEL, "id=1"), "not found");
    rig.ask(ALLOT_CANCEL, "name=named", "b");
    rig.ask(ALLOT_CANCEL, fmt::format("id={}", numbered.number), "b");
    ASSERT_OUTCOME(named, "cancelled");
    ASSERT_OUTCOME(numbered, "cancelled");
    ASSERT_TEXT(rig.status("named"), "refused: it was cancelled");

    rig.scheduler().depart("c", 1);
    ASSERT_OUTCOME(orphan, "waits");
    rig.scheduler().depart("c", 0);
    ASSERT_TEXT(rig.status("orphan"), "refused: the process that asked has gone");
    rig.pass(4);
    ASSERT_OUTCOME(timed, "waits");
    rig.pass(1);
    ASSERT_OUTCOME(timed, "timeout");
    ASSERT_CONTAINS(rig.status("timed"), "refused: timed out after 5s: ");
}

TEST(an_overdue_holder_keeps_its_node_through_the_grace_period) {
    Rig rig;
    const Result& holder = rig.create("list=n0 time=60 warn=10 name=holder");
    rig.pass(55);
    ASSERT_TEXT(rig.query(PMIX_TIME_REMAINING, "id=1"), "5");
    rig.extend(holder, "time=40");
    rig.pass(46);
    ck_assert(rig.events ==
              std::vector<std::string>({"+50 warn 1 10", "+90 warn 1 10", "+100 expire 1 30"}));
    ASSERT_TEXT(rig.status("holder"),
                "expired: allocation 1 reached its time limit, and is taken back in 29s");
    ASSERT_OUTCOME(rig.extend(holder, "time=40"), "not found");
    const Result& next = rig.create("list=n0", "b");
    rig.pass(28);
    ASSERT_OUTCOME(next, "waits");
    rig.pass(1);
    ASSERT_OUTCOME(next, "n0 0-3 slots=1");
    ASSERT_TEXT(rig.status("holder"), "expired: allocation 1 reached its time limit");
}

TEST(a_queue_has_nodes_and_limits) {
    Rig rig(with_queues);
    ASSERT_OUTCOME(rig.create("nodes=2 queue=edge"), "never");
    const Result& edge = rig.create("cpus=1 queue=edge");
    ASSERT_OUTCOME(edge, "n3 0 slots=1");
    ASSERT_OUTCOME(rig.extend(edge, "cpus=4"), "never");
    ASSERT_OUTCOME(rig.extend(edge, "cpus=1 queue=batch"), "bad");
    ASSERT_TEXT(rig.create("nodes=1 queue=bach").reason,
                "there is no queue 'bach'; did you mean 'batch'?");
    ASSERT_TEXT(rig.create("nodes=3").reason,
                "that makes 3 nodes, past the 2 that queue 'batch' allows");
    ASSERT_OUTCOME(rig.create("nodes=1 time=1001"), "bad");

    const Result& job = rig.create("nodes=2 name=job");
    ASSERT_TEXT(rig.query(PMIX_TIME_REMAINING, "name=job"), "100");
    ASSERT_OUTCOME(rig.extend(job, "nodes=1"), "bad");
    ASSERT_OUTCOME(rig.extend(job, "time=901"), "bad");
    ASSERT_OUTCOME(rig.extend(job, "time=900"), job.holds);
}

TEST(a_user_at_the_cap_waits_and_holds_nobody_up) {
    Rig rig(two_racks,
            {.user_max = {.cores = 8}, .user_max_allocations = 2, .user_max_waiting = 2});
    ASSERT_OUTCOME(rig.create("cpus=9"), "bad");
    const Result& first = rig.create("cpus=6", "a1");
    const Result& second = rig.create("cpus=1", "a3");
    ASSERT_CONTAINS(rig.create("cpus=1 now", "a4").reason,
                    "as many allocations as one user may, 2");
    rig.release(second);
    const Result& over = rig.create("cpus=8 name=over", "a2");
    ASSERT_TEXT(rig.status("over"),
                "pending: user 1000 would have 14 cores, past the 8 that one user may hold");
    ASSERT_OUTCOME(rig.create("cpus=7", "a4"), "waits");
    ASSERT_CONTAINS(rig.create("cpus=7", "a5").reason, "user 1000 has the limit of 2 waiting");
    ck_assert(!rig.create("cpus=8", "b").waits());
    rig.release(first);
    ck_assert(!over.waits());
}

TEST(a_users_later_requests_do_not_pass_one_that_waits_for_the_cap) {
    Rig rig(two_racks, {.user_max = {.cores = 4}});
    const Result& first = rig.create("cpus=2");
    const Result& second = rig.create("cpus=1");
    const Result& big = rig.create("cpus=4");
    const Result& later = rig.create("cpus=1 name=later");
    ASSERT_CONTAINS(rig.status("later"), "counting request 3, which goes first");
    ck_assert(!rig.extend(second, "cpus=1").waits());
    rig.release(first);
    ck_assert(big.waits() && later.waits());
    rig.release(second);
    ck_assert(!big.waits() && later.waits());
    rig.release(big);
    ck_assert(!later.waits());
}

TEST(a_cap_is_kept_only_from_those_who_need_it_and_only_while_it_is_awaited) {
    Rig rig(two_racks, {.user_max = {.gpus = 2}});
    rig.create("slots=1 gpus=1");
    rig.create("slots=1 gpus=2 name=big");
    const Result& later = rig.create("slots=1 gpus=1");
    ck_assert(later.waits() && !rig.create("cpus=1").waits());
    rig.ask(ALLOT_CANCEL, "name=big");
    ck_assert(!later.waits());
}

TEST(a_cap_is_not_kept_for_a_waiter_whose_nodes_are_drained) {
    Rig rig(two_racks, {.operator_key = "sesame", .user_max = {.cores = 4}});
    rig.create("cpus=1");
    rig.create("list=n3");
    const Result& later = rig.create("cpus=1");
    ck_assert(later.waits());
    rig.ask(ALLOT_DRAIN, "list=n3 key=sesame");
    ck_assert(!later.waits());
}

TEST(starts_far_down_a_long_queue_come_forward_in_their_turn) {
    Rig rig(two_racks, {.grace = 0, .depth = SIZE_MAX});
    const Result& first = rig.create("nodes=4 time=1000");
    for (int count = 0; count < 140; ++count)
        rig.create("nodes=4 time=10");
    const Result& last = rig.results().back();
    rig.release(first);
    rig.pass(1389);
    ck_assert(last.waits());
    rig.pass(1);
    ck_assert(!last.waits());
}

TEST(a_waiting_share_takes_what_is_left_of_a_gpu) {
    Rig rig("{version: 1, nodes: {hosts: 'n[0-1]', cores: 8, gpus: 1}}");
    rig.create("list=n0 slots=1 gpus=0.5 time=100");
    const Result& part = rig.create("list=n0 slots=1 gpus=0.3 time=100");
    rig.create("list=n1 slots=1 gpus=1 time=100");
    const Result& whole = rig.create("slots=1 gpus=1 time=10");
    const Result& more = rig.create("slots=1 gpus=0.6 time=10");
    const Result& half = rig.create("slots=1 gpus=0.5 time=10");
    rig.release(part);
    ck_assert(whole.waits() && more.waits() && !half.waits());
}

TEST_ROWS(a_share_that_gathers_keeps_the_gpus_of_the_nodes_that_it_could_use, 2) {
    Rig rig(
        "{version: 1, nodes: [{hosts: n0, cores: 8, gpus: 1}, {hosts: n1, cores: 2, gpus: 1}]}");
    rig.create("list=n0 slots=1 gpus=1");
    rig.create("list=n1 slots=1 gpus=0.5");
    const Result& part = rig.create("list=n1 slots=1 gpus=0.5");
    const bool fits_on_both = row == 0;
    const Result& first = rig.create(fits_on_both ? "slots=1 gpus=0.9" : "slots=1 cpp=4 gpus=0.9");
    const Result& later = rig.create("slots=1 gpus=0.25");
    rig.release(part);
    ck_assert(first.waits() && later.waits() == fits_on_both);
}

TEST(waiters_and_history_are_limited) {
    Rig rig(two_racks, {.max_waiting = 2, .max_history = 3});
    rig.create("nodes=4 name=held");
    rig.create("nodes=1");
    rig.create("nodes=1");
    for (const char* name : {"w", "x", "y", "z"})
        ASSERT_OUTCOME(rig.create(fmt::format("nodes=1 name={}", name)), "bad");
    ASSERT_TEXT(rig.status("w"), "not found");
    ASSERT_CONTAINS(rig.status("x"),
                    "refused: it would have to wait, and the server has the limit");
    ASSERT_CONTAINS(rig.status("held"), "granted");

    Rig small(two_racks, {.max_waiting_bytes = 100});
    small.create("nodes=4");
    ASSERT_OUTCOME(small.create("nodes=1"), "bad");
}

TEST(waiters_for_other_nodes_are_passed_over_at_once) {
    Rig rig;
    const Result& blocker = rig.create("list=n0");
    const Result& rest = rig.create("list=n1,n2,n3");
    for (int seconds = 1; seconds <= 200; ++seconds)
        rig.create(fmt::format("list=n0 time={}", seconds));
    const Result& older = rig.create("nodes=2");
    const Result& younger = rig.create("nodes=3");
    rig.is_lazy = true;
    rig.release(rest);
    ck_assert(!older.waits() && younger.waits());
    rig.release(blocker);
    ASSERT_OUTCOME(rig.results().at(2), "n0 0-3 slots=1");
}

std::string plain_nodes(int nodes, int cores, const std::string& more = "") {
    return fmt::format("version: 1\nnodes: {{hosts: 'n[0-{}]', cores: {}, memory: 64 GB}}\n{}",
                       nodes - 1, cores, more);
}

/// Releases the holders one by one, each followed by a request like `later`, until `waiter` starts.
/// Returns how many releases that took, once it has checked that no later request got ahead.
std::size_t releases_until(Rig& rig, const Result& waiter,
                           const std::vector<const Result*>& holders, const std::string& later) {
    std::size_t releases = 0;
    for (; waiter.waits(); ++releases) {
        rig.release(*holders.at(releases));
        ASSERT_OUTCOME(rig.create(later, "c"), "waits");
    }
    return releases;
}

TEST_ROWS(a_wide_waiter_starts_as_soon_as_enough_nodes_are_released, 2) {
    Rig rig(plain_nodes(200, 64), {.operator_key = "sesame"});
    std::vector<const Result*> holders;
    while (holders.size() < 200)
        holders.push_back(&rig.create("nodes=1 time=3600"));
    if (row == 1)
        std::ranges::reverse(holders);
    rig.ask(ALLOT_DRAIN, "list=n100 key=sesame");
    const Result& wide = rig.create("nodes=90 slots=5760 mem=100", "b");
    ck_assert_int_eq(releases_until(rig, wide, holders, "nodes=1 time=3601"), 90);
}

TEST(of_jobs_that_end_together_a_waiter_counts_on_the_largest) {
    Rig rig(plain_nodes(6, 1));
    rig.create("nodes=1 time=100");
    rig.create("nodes=4 time=100");
    rig.create("nodes=2", "b");
    ASSERT_OUTCOME(rig.create("nodes=1 time=500 now", "c"), "n5 0 slots=1");
}

TEST(a_lender_and_its_loans_end_at_one_moment) {
    Rig rig(plain_nodes(4, 1));
    const Result& lender = rig.create("nodes=3 time=100");
    rig.release(lender, "nodes=1 lend=5");
    rig.create("nodes=3", "b");
    ASSERT_OUTCOME(rig.create("nodes=1 time=500 now", "c"), "n3 0 slots=1");
}

TEST(with_no_time_limits_the_first_waiter_gathers_what_comes_free) {
    Rig rig(plain_nodes(16, 4));
    rig.create("nodes=4");
    std::vector<const Result*> holders;
    while (holders.size() < 12)
        holders.push_back(&rig.create("nodes=1"));
    ck_assert_int_eq(releases_until(rig, rig.create("nodes=4", "b"), holders, "cpus=1"), 4);
}

TEST(a_waiter_gathers_on_each_node_only_what_it_could_use_there) {
    Rig rig;
    const Result& gpus = rig.create("slots=4 gpus=2");
    const Result& waiter = rig.create("slots=1 cpp=2 gpus=1", "b");
    ASSERT_OUTCOME(rig.create("cpus=5 now", "c"), "busy");
    ck_assert(!rig.create("cpus=4", "c").waits());
    rig.release(gpus, "list=n2");
    ASSERT_CONTAINS(waiter.outcome(), "n2 ");
}

TEST(a_waiter_whose_start_has_come_takes_nothing_that_an_earlier_one_gathers) {
    Rig rig(two_racks, {.depth = 2});
    const Result& pinned = rig.create("list=n0");
    const Result& rest = rig.create("nodes=3 time=100");
    const Result& earlier = rig.create("list=n0,n1", "b");
    const Result& later = rig.create("nodes=1", "c");
    rig.release(rest);
    ASSERT_OUTCOME(later, "n2 0-3 slots=1");
    rig.release(pinned);
    ck_assert(!earlier.waits());
}

TEST(a_reservation_and_a_gathering_that_began_later_do_not_wait_for_each_other) {
    Rig rig(two_racks, {.operator_key = "sesame"});
    rig.create("list=n3");
    const Result& timed = rig.create("list=n0,n1 time=100");
    rig.ask(ALLOT_DRAIN, "key=sesame list=n2");
    const Result& oldest = rig.create("nodes=4", "b");
    const Result& planned = rig.create("nodes=2 time=10", "c");
    rig.ask(ALLOT_UNDRAIN, "key=sesame list=n2");
    rig.release(timed);
    ASSERT_OUTCOME(planned, "n0,n1 0-3;0-3 slots=2");
    ASSERT_OUTCOME(oldest, "waits");
}

TEST(queues_that_share_no_node_do_not_affect_each_other) {
    Rig rig(plain_nodes(4, 4,
                        "queues: {batch: {requires: 'host:n[0-2]'}, debug: {requires: 'host:n3'}}"),
            {.grace = 0});
    rig.create("nodes=3 time=43200 queue=batch");
    rig.create("nodes=3 time=60 queue=batch");
    rig.create("cpus=1 time=600 queue=debug");
    const Result& first = rig.create("nodes=1 time=60 queue=debug name=first", "b");
    ASSERT_CONTAINS(rig.status("first"), "estimated start in 10m");
    ASSERT_OUTCOME(rig.create("cpus=1 time=601 queue=debug", "c"), "waits");
    rig.pass(600);
    ASSERT_OUTCOME(first, "n3 0-3 slots=1");
}

TEST(a_large_plain_request_needs_no_search_in_the_background) {
    Rig rig(plain_nodes(10'000, 64));
    rig.is_lazy = true;
    ASSERT_CONTAINS(rig.create("nodes=5000 slots=320000 now").outcome(), "slots=320000");
}

TEST(a_reservation_moves_aside_if_it_can_keep_its_start) {
    Rig rig(two_racks, {.grace = 0});
    const Result& early = rig.create("list=n0");
    rig.create("list=n1,n2,n3 time=100");
    rig.release(early);
    const Result& waiter = rig.create("nodes=3", "b");
    ASSERT_OUTCOME(rig.create("nodes=1", "c"), "n0 0-3 slots=1");
    rig.pass(100);
    ck_assert(!waiter.waits());
}

TEST_ROWS(only_the_first_waiters_are_never_delayed, 2) {
    Rig rig(two_racks, {.grace = 0, .depth = std::size_t(row + 1)});
    rig.create("nodes=3 time=100");
    rig.create("list=n0,n1,n2 time=100", "b");
    rig.create("nodes=4 time=100", "b");
    ASSERT_OUTCOME(rig.create("nodes=1 time=500 now", "c"), row == 0 ? "n3 0-3 slots=1" : "busy");
    ASSERT_OUTCOME(rig.create("cpus=1 time=200 now", "c"), row == 0 ? "busy" : "n3 0 slots=1");
}

TEST(short_jobs_go_first_until_a_waiter_has_waited_for_the_longest_limit) {
    Rig rig(two_racks, {.grace = 0, .order = OrderName::short_first});
    rig.create("nodes=4 time=1000");
    const Result& longest = rig.create("nodes=4 time=7200", "b");
    for (int round = 0; round < 8; ++round) {
        ASSERT_OUTCOME(longest, "waits");
        rig.create("nodes=4 time=1000", "c");
        rig.pass(1000);
    }
    ck_assert(!longest.waits());
}

TEST(a_cap_is_part_of_the_search) {
    Rig rig(plain_nodes(100, 64, "queues: {all: {default: true}, single: {max_nodes: 1}}"));
    rig.create("list=n0 cpus=60");
    ASSERT_OUTCOME(rig.create("cpus=8 queue=single now"), "n1 0-7 slots=8");
}

TEST_ROWS(two_extensions_into_each_others_nodes_are_told_so, 2) {
    Rig rig;
    const Result& left = rig.create(row == 0 ? "list=n0,n1" : "list=n0,n1 time=100");
    const Result& right = rig.create("list=n2,n3 name=right");
    ASSERT_OUTCOME(rig.extend(left, "nodes=1"), "waits");
    const Result& later = rig.extend(right, "nodes=1");
    ASSERT_CONTAINS(row == 0 ? later.reason : rig.status("right"),
                    "it needs what allocation 1 holds, and allocation 1 is itself waiting");
    ASSERT_OUTCOME(later, row == 0 ? "busy" : "waits");
    rig.pass(130);
    ck_assert(!later.waits());
}

TEST(nothing_is_kept_for_an_extension_that_cannot_succeed_in_time) {
    Rig rig;
    const Result& brief = rig.create("nodes=1 time=100");
    const Result& slow = rig.create("nodes=2 time=1000");
    const Result& extension = rig.extend(brief, "nodes=2");
    ASSERT_OUTCOME(rig.create("nodes=1", "b"), "n3 0-3 slots=1");
    rig.release(slow);
    ck_assert(!extension.waits());
}

TEST(a_watcher_is_told_when_its_start_changes_and_not_otherwise) {
    Rig rig(two_racks, {.grace = 0});
    rig.create("nodes=2 time=100");
    const Result& slow = rig.create("nodes=1 time=500");
    rig.create("nodes=4 watch", "b");
    rig.release(rig.create("cpus=1 time=10", "c"));
    rig.release(slow);
    ck_assert(rig.events == std::vector<std::string>({"+0 waits 3 500", "+0 waits 3 100"}));
}

TEST(a_hard_search_goes_on_while_others_are_answered) {
    Rig rig(two_racks, {.inline_work = 0});
    rig.is_lazy = true;
    const Result& hard = rig.create("list=n0,n1 now");
    const Result& rival = rig.create("list=n1", "b");
    ASSERT_OUTCOME(hard, "waits");
    BackgroundSearch overtaken = rig.scheduler().queue().take_search();
    overtaken.run();
    rig.catch_up();
    ASSERT_OUTCOME(rival, "n1 0-3 slots=1");
    rig.scheduler().queue().finish(std::move(overtaken));
    rig.catch_up();
    ASSERT_OUTCOME(hard, "busy");

    const Result& patient = rig.create("nodes=4");
    const Result& hopeless = rig.create("nodes=5");
    rig.catch_up();
    ASSERT_OUTCOME(hopeless, "never");
    rig.release(rival);
    ASSERT_OUTCOME(patient, "n0,n1,n2,n3 0-3;0-3;0-3;0-3 slots=4");
}

TEST(a_search_that_runs_out_is_no_refusal_for_lack_of_room) {
    Rig rig(two_racks, {.search = {.work_limit = 1}});
    ASSERT_OUTCOME(rig.create("nodes=2 cpus=4"), "timeout");
}

TEST(a_launchers_cores_are_not_granted_until_its_job_has_gone) {
    Rig rig("{version: 1, nodes: {hosts: n0, cores: 4}}");
    rig.scheduler().reserve({"mpi", 0, 1012},
                            *rig.scheduler().ledger().cluster().find_location("n0"),
                            IdSet::parse("0-1"));
    ASSERT_OUTCOME(rig.create("cpus=3", "mpi"), "never");
    const Result& large = rig.create("cpus=3", "b");
    ASSERT_OUTCOME(rig.create("cpus=1", "mpi"), "n0 2 slots=1");
    rig.scheduler().depart("mpi", std::nullopt);
    ASSERT_OUTCOME(large, "n0 0-1,3 slots=3");
}

} // namespace
} // namespace allot::plugin
