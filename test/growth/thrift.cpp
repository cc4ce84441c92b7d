// Growth asks for no more than the work needs, keeps to the parent's limits, and learns.

#include "test/growth/child.hpp"

namespace allot::plugin {
namespace {

const std::string any_node = "n[2-9],g[0-3],big[0-1]";
const ParentLimits with_parts{.lends_parts = true};

/// Its own two nodes are taken for good.
struct BusyChild : Child {
    explicit BusyChild(std::size_t max_nodes, const ParentLimits& limits = with_parts,
                       std::optional<double> linger = 60)
        : Child(max_nodes, linger, limits) {
        rig.create("nodes=2");
    }

    void create(int count, const std::string& request) {
        while (count-- > 0)
            rig.create(request);
    }
};

const struct {
    const char* request;
    std::string asked;
} shares[] = {
    {"slots=2", "#1: 1 of " + any_node + ", 2 cores, 8192 MiB, 0 GPUs"},
    {"slots=1 mem=100", "#1: 1 of " + any_node + ", 1 cores, 100 MiB, 0 GPUs"},
    {"slots=1 gpus=1 mem=100", "#1: 1 of g[0-3], 1 cores, 100 MiB, 1 GPUs"},
    {"slots=1 mem=100 time=90", "#1: 1 of " + any_node + ", 1 cores, 100 MiB, 0 GPUs, 180 s"},
    {"slots=18 mem=100", "#1: 2 of big[0-1], 9 cores, 900 MiB, 0 GPUs"},
    {"slots=4", "#1: 1 of " + any_node},
    {"nodes=1", "#1: 1 of " + any_node},
    {"list=n5 these=2", "#1: 1 of n5"},
};

const struct {
    ParentLimits limits;
    int tasks;
    const char* request;
    const char* asked;
} limited[] = {
    {{.max_nodes = 1}, 1, "nodes=2 gpus=2", "#1: 1 of g[0-3]; #2: 1 of g[0-3]"},
    {{.max_nodes = 2}, 1, "nodes=3 gpus=2", "#1: 2 of g[0-3]; #2: 1 of g[0-3]"},
    {{.min_nodes = 2}, 1, "nodes=1 gpus=2", "#1: 2 of g[0-3]"},
    {{.min_nodes = 2}, 4, "nodes=1 gpus=2", "#1: 2 of g[0-3]; #2: 2 of g[0-3]"},
    {{.max_total = 2}, 4, "nodes=1 gpus=2", "#1: 1 of g[0-3]; #2: 1 of g[0-3]"},
    {{.max_granted = 1}, 3, "nodes=1 gpus=2", "#1: 3 of g[0-3]"},
};

const struct {
    ParentLimits limits;
    const char* request;
    const char* reason;
} ruled_out[] = {
    {{.max_total = 0, .words = "MaxJobs=1"}, "nodes=3", "limits are MaxJobs=1"},
    {{.max_total = 1, .words = "GrpTRES"}, "nodes=4", "limits are GrpTRES"},
    {{.min_nodes = 5, .words = "MinNodes=5"}, "nodes=3", "limits are MinNodes=5"},
    {{.max_nodes = 1, .max_granted = 1, .words = "both"}, "nodes=4", "limits are both"},
    {{.max_seconds = 60}, "nodes=3 time=300", "lends nodes for only 1m"},
};

} // namespace

TEST_ROWS(only_what_the_work_needs_is_asked_for, std::size(shares)) {
    BusyChild child(4);
    child.rig.create(shares[row].request);
    ASSERT_TEXT(child.told(10), shares[row].asked);
}

TEST_ROWS(asks_suit_the_limits, std::size(limited)) {
    BusyChild child(4, limited[row].limits);
    child.create(limited[row].tasks, limited[row].request);
    ASSERT_TEXT(child.told(100), limited[row].asked);
}

TEST_ROWS(what_the_limits_rule_out_is_refused_in_their_words, std::size(ruled_out)) {
    Child known(4, 60, ruled_out[row].limits);
    ASSERT_CONTAINS(known.rig.create(ruled_out[row].request).reason, ruled_out[row].reason);

    Child learning(4);
    const Result& waiter = learning.rig.create(ruled_out[row].request);
    learning.told();
    learning.growth.set_limits(ruled_out[row].limits);
    ASSERT_CONTAINS(waiter.reason, ruled_out[row].reason);
    ck_assert_int_eq(waiter.status, PMIX_ERR_OUT_OF_RESOURCE);
}

TEST(a_decline_that_has_taught_a_limit_leads_to_another_ask_at_once) {
    Child child(4);
    const Result& waiter = child.rig.create("nodes=2 gpus=2");
    ASSERT_TEXT(child.told(), "#1: 2 of g[0-3]");
    child.growth.set_limits({.max_nodes = 1});
    child.growth.decline(1, "too large");
    ASSERT_TEXT(child.told(), "#2: 1 of g[0-3]; #3: 1 of g[0-3]");
    ck_assert(waiter.waits());
}

TEST(what_was_declined_is_not_asked_for_again_for_the_next_waiter) {
    Child child(4);
    child.rig.create("nodes=1 gpus=2");
    child.told();
    child.growth.decline(1, "no GPUs for you");
    const Result& next = child.rig.create("nodes=1 gpus=2");
    ASSERT_TEXT(child.told(), "");
    ASSERT_CONTAINS(next.reason, "no GPUs for you");
}

TEST(a_node_that_came_corrects_its_type) {
    Child child(4, 60, with_parts);
    const Result& waiter = child.rig.create("slots=1 cpp=15");
    ASSERT_CONTAINS(child.told(), "#1: 1 of big[0-1], 15 cores");
    child.supply_as(1, "hosts: big0, cores: 14, memory: 256");
    ASSERT_TEXT(child.told(), "#2: 1 of big1");
    child.supply_as(2, "hosts: big1, cores: 14, memory: 256");
    ASSERT_CONTAINS(waiter.reason, "less than was offered");
    ASSERT_OUTCOME(child.rig.create("slots=1 cpp=15"), "never");
    ASSERT_TEXT(child.told(100), "give back big0; give back big1");
}

TEST(nothing_is_granted_for_longer_than_its_node_stays) {
    BusyChild child(1, {});
    const Result& first = child.rig.create("slots=1 time=90");
    child.told();
    child.supply(1, "n2", child.now() + 180);
    ck_assert(!first.waits());
    ck_assert(!child.rig.create("slots=1 time=100").waits());
    ASSERT_OUTCOME(child.rig.create("slots=1 time=200 now"), "busy");
    ASSERT_CONTAINS(child.rig.create("slots=1 now").reason, "go back too soon");
    ASSERT_OUTCOME(child.rig.extend(first, "time=100"), "busy");
    child.growth.set_deadline("n2", child.now() + 1000);
    ck_assert(!child.rig.create("slots=1 time=200").waits());
}

TEST(work_with_no_limit_starts_only_in_the_first_half_of_the_longest_stay) {
    BusyChild child(1, {.max_seconds = 600});
    const Result& first = child.rig.create("slots=1");
    child.told();
    child.supply(1, "n2", child.now() + 600);
    ck_assert(!first.waits());
    child.told(290);
    ck_assert_int_eq(child.rig.create("slots=1 now").status, PMIX_SUCCESS);
    child.told(20);
    ASSERT_OUTCOME(child.rig.create("slots=1 now"), "busy");
    ck_assert_int_eq(child.rig.create("slots=1 time=100 now").status, PMIX_SUCCESS);
}

TEST(a_stay_that_was_cut_short_is_taken_for_the_longest) {
    Child child(1);
    const Result& waiter = child.rig.create("nodes=3 time=300");
    child.told();
    child.supply(1, "n2", child.now() + 60);
    ASSERT_CONTAINS(waiter.reason, "lends nodes for only 1m");
    ASSERT_TEXT(child.told(100), "give back n2");
}

TEST(nodes_are_asked_for_as_long_as_the_backlog_will_last) {
    BusyChild child(1, {});
    child.create(4 + 120, "slots=1 time=100");
    ASSERT_TEXT(child.told(), "#1: 1 of " + any_node + ", 1190 s");
}

TEST(a_part_that_is_outgrown_makes_way_for_a_whole_node) {
    BusyChild child(1);
    const Result& first = child.rig.create("slots=1");
    ASSERT_CONTAINS(child.told(), "1 cores");
    child.supply_as(1, "hosts: n2, cores: 1, memory: 4");
    child.create(8, "slots=1");
    ASSERT_TEXT(child.told(10), "");
    child.rig.release(first);
    ASSERT_TEXT(child.told(2), "give back n2; #2: 1 of " + any_node);
}

TEST(new_work_keeps_off_a_borrowed_node_while_there_is_other_room) {
    Child child(1, 60, with_parts);
    const Result& own = child.rig.create("nodes=2");
    const Result& borrowed = child.rig.create("slots=1");
    child.told();
    child.supply_as(1, "hosts: n2, cores: 1, memory: 4");
    child.rig.release(own);
    child.rig.release(borrowed);
    ASSERT_CONTAINS(child.rig.create("slots=1").outcome(), "n0");
}

TEST(a_part_that_is_still_awaited_is_replaced_and_not_joined_by_another) {
    BusyChild child(4);
    child.rig.create("slots=2 mem=1");
    ASSERT_CONTAINS(child.told(), "2 cores");
    child.rig.create("slots=1 mem=1");
    ASSERT_TEXT(child.told(10), "");
    child.rig.create("slots=1 mem=1");
    ASSERT_TEXT(child.told(10), "withdraw #1; #2: 1 of " + any_node);
}

TEST(an_idle_node_of_the_wrong_type_makes_way) {
    Child child(1, never);
    const Result& first = child.rig.create("list=n5");
    child.told();
    child.supply(1, "n5");
    child.rig.release(first);
    child.rig.create("slots=1 gpus=1");
    ASSERT_TEXT(child.told(2), "give back n5; #2: 1 of g[0-3]");
}

TEST(later_requests_cannot_keep_a_waiter_from_the_node_that_it_needs) {
    BusyChild child(1, {}, never);
    const Result& first = child.rig.create("slots=1");
    child.told();
    child.supply(1, "n2");
    const Result& gpu = child.rig.create("slots=1 gpus=1");
    child.told(2);
    const Result& later = child.rig.create("slots=1");
    ck_assert(later.waits());
    child.rig.release(first);
    ASSERT_TEXT(child.told(2), "give back n2; #2: 1 of g[0-3]");
    child.supply(2, "g0");
    ck_assert(!gpu.waits() && !later.waits());
}

TEST(a_node_opens_again_if_the_waiter_leaves) {
    BusyChild child(1, {});
    child.rig.create("slots=1");
    child.told();
    child.supply(1, "n2");
    child.rig.create("slots=1 gpus=1 timeout=5");
    child.told(2);
    const Result& later = child.rig.create("slots=1");
    ck_assert(later.waits());
    ASSERT_TEXT(child.told(6), "");
    ck_assert(!later.waits());
}

TEST(it_grows_when_a_begin_time_comes) {
    Child child(2);
    const Result& waiter = child.rig.create("nodes=3 begin=now+100");
    ASSERT_TEXT(child.told(99), "");
    ASSERT_CONTAINS(child.told(2), "#1: 1 of");
    child.supply(1, "n2");
    ck_assert(!waiter.waits());
}

TEST(an_extension_past_the_limit_of_nodes_is_refused) {
    Child child(1);
    const Result& all = child.rig.create("nodes=3");
    child.told();
    child.supply(1, "n2");
    ASSERT_OUTCOME(child.rig.extend(all, "nodes=1"), "never");
}

TEST(short_rounds_make_few_asks) {
    BusyChild child(4, {});
    std::string told;
    for (int round = 0; round < 100; ++round) {
        child.rig.create("slots=1 timeout=1");
        told += child.told(5);
    }
    ck_assert_msg(told.find("#5") == told.npos, "%s", told.c_str());
    ASSERT_CONTAINS(child.told(60), "withdraw");
}

TEST(a_node_lingers_as_long_as_it_took_to_come) {
    Child child(2, std::nullopt);
    const Result& all = child.rig.create("nodes=3");
    child.told(20);
    child.supply(1, "n2");
    child.rig.release(all);
    ASSERT_TEXT(child.told(19), "");
    ASSERT_TEXT(child.told(2), "give back n2");
}

TEST(nodes_that_cannot_go_back_singly_stay_usable_and_counted) {
    Child child(2, 0);
    const Result& all = child.rig.create("nodes=4");
    child.told();
    child.supply(1, "n[2-3]");
    child.rig.release(all, "list=n3");
    ASSERT_TEXT(child.told(), "give back n3");
    child.supply(1, "n3");
    ASSERT_TEXT(child.told(100), "");
    ASSERT_CONTAINS(child.rig.extend(all, "nodes=1 now").outcome(), "n3");
    child.rig.release(all);
    ASSERT_TEXT(child.told(), "give back n[2-3]");
}

TEST(a_timeout_and_the_list_say_what_the_parent_waits_for) {
    Child child(2);
    const Result& waiter = child.rig.create("nodes=3 timeout=5");
    child.told();
    child.growth.report(1, "job 7 is pending (Priority)");
    ASSERT_CONTAINS(child.rig.query(ALLOT_QUERY_LIST), "(Priority)");
    child.told(5);
    ASSERT_CONTAINS(waiter.reason, "(Priority)");
}

TEST(the_clusters_own_end_can_move) {
    Child child(1);
    child.rig.create("nodes=2");
    const Result& lengthy = child.rig.create("nodes=2 time=500");
    const Result& brief = child.rig.create("nodes=2 time=50");
    child.growth.set_expiration(child.now() + 100);
    ck_assert(lengthy.status == PMIX_ERR_OUT_OF_RESOURCE && brief.waits());
    child.growth.set_expiration(child.now() + 1000);
    ck_assert(child.rig.create("nodes=2 time=500").waits());
}

} // namespace allot::plugin
