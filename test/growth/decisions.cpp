#include "test/growth/child.hpp"

namespace allot::plugin {
namespace {

const struct {
    const char* request;
    const char* asked;
} shapes[] = {
    {"nodes=4", "#1: 2 of n[2-9],g[0-3],big[0-1]"},
    {"nodes=6", "#1: 4 of n[2-9],g[0-3],big[0-1]"},
    {"cpus=12", "#1: 1 of n[2-9],g[0-3],big[0-1]"},
    {"cpus=24", "#1: 1 of big[0-1]"},
    {"slots=3 gpus=2", "#1: 3 of g[0-3]"},
    {"slots=2 mem=100000", "#1: 1 of big[0-1]"},
    {"list=n7", "#1: 1 of n7"},
    {"slot={gpus=1} slot={cpp=16}", "#1: 1 of g[0-3]; #2: 1 of big[0-1]"},
    {"nodes=2", ""},
    {"nodes=7", ""},
    {"slots=1 gpus=3", ""},
    {"nodes=3 now", ""},
};

} // namespace

TEST_ROWS(a_shape_asks_for_the_fewest_nodes_that_let_it_fit, std::size(shapes)) {
    Child child(4);
    const Result& result = child.rig.create(shapes[row].request);
    ASSERT_TEXT(child.told(), shapes[row].asked);
    ck_assert_msg(result.waits() == (*shapes[row].asked != '\0'), "%s", result.reason.c_str());
}

TEST(small_requests_share_the_nodes_that_are_on_their_way) {
    Child child(8);
    for (int task = 0; task < 8 + 5; ++task)
        child.rig.create("cpus=1");
    ASSERT_TEXT(child.told(), "#1: 1 of n[2-9],g[0-3],big[0-1]; #2: 1 of n[2-9],g[0-3],big[0-1]");
    ASSERT_TEXT(child.told(100), "");
    child.rig.release(child.rig.results().front());
    ASSERT_TEXT(child.told(), "withdraw #2");
    child.supply(1, "n5");
    ck_assert(std::ranges::none_of(child.rig.results(), &Result::waits));
}

TEST_ROWS(setting_a_property_does_not_restart_a_linger, 2) {
    Child child(1, 10);
    child.rig.ask(ALLOT_SET_PROPERTIES, "key=sesame list=n0 set=slow");
    const Result& all = child.rig.create("nodes=3");
    child.told();
    child.supply(1, "n2");
    child.rig.release(all);
    ASSERT_TEXT(child.told(8), "");
    const std::string edit = row == 0 ? "set=fast" : "set=slow";
    ck_assert_int_eq(child.rig.ask(ALLOT_SET_PROPERTIES, "key=sesame list=n0 " + edit).status,
                     PMIX_SUCCESS);
    ASSERT_TEXT(child.told(3), "give back n2");
}

TEST(idle_nodes_go_back_one_at_a_time) {
    Child child(2, 10);
    const Result& all = child.rig.create("nodes=4");
    child.told();
    child.growth.report(1, "job 7 is pending");
    ASSERT_CONTAINS(child.growth.progress(all.ticket), "2 nodes: job 7 is pending");
    child.supply(1, "n[2-3]");
    ASSERT_CONTAINS(all.outcome(), "n0,n1,n2,n3");
    ASSERT_TEXT(child.told(100), "");
    child.rig.release(all, "list=n3");
    ASSERT_TEXT(child.told(9), "");
    ASSERT_TEXT(child.told(2), "give back n3");
    child.rig.release(all);
    ASSERT_TEXT(child.told(11), "give back n2");
    ASSERT_CONTAINS(child.rig.free(), "cores=8 ");
}

TEST(an_idle_node_stays_for_a_request_that_waits_for_more) {
    Child child(2, 0);
    const Result& mixed = child.rig.create("slot={gpus=1} slot={cpp=16}");
    child.told();
    child.supply(1, "g0");
    ASSERT_TEXT(child.told(100), "");
    child.supply(2, "big1");
    ck_assert_int_eq(mixed.status, PMIX_SUCCESS);
    ck_assert(!mixed.waits());
}

TEST(a_large_request_is_not_kept_for_a_small_one) {
    Child child(4);
    child.rig.create("nodes=2");
    child.rig.create("nodes=4 timeout=5 gpus=2");
    child.rig.create("slots=1 gpus=1");
    ASSERT_TEXT(child.told(), "#1: 4 of g[0-3]");
    ASSERT_TEXT(child.told(6), "withdraw #1; #2: 1 of g[0-3]");
}

TEST(growth_waits_until_the_limit_is_enough) {
    Child child(1);
    const Result& held = child.rig.create("nodes=1");
    child.rig.create("nodes=3");
    ASSERT_TEXT(child.told(10), "");
    child.rig.release(held);
    ASSERT_CONTAINS(child.told(2), "#1: 1 of");
}

TEST(a_decline_refuses_only_those_who_cannot_do_without) {
    Child child(4);
    child.rig.create("nodes=2");
    const Result& gpu = child.rig.create("nodes=1 gpus=2");
    const Result& plain = child.rig.create("nodes=1");
    child.told();
    child.growth.decline(1, "no such account");
    child.growth.decline(2, "no such account");
    ASSERT_CONTAINS(gpu.reason, "no such account");
    ck_assert(!gpu.waits() && plain.waits());
    ASSERT_TEXT(child.told(59), "");
    ASSERT_CONTAINS(child.told(3), "#3: 1 of");
}

TEST(holders_keep_the_rest_when_nodes_are_taken_or_expire) {
    Child child(2);
    const Result& all = child.rig.create("nodes=4");
    child.told();
    child.supply(1, "n[2-3]", child.rig.scheduler().now() + 50);
    child.growth.leave("n2,unknown", "it failed");
    ASSERT_CONTAINS(child.rig.query(ALLOT_QUERY_LIST), "\"n[0-1,3]\"");
    ASSERT_TEXT(child.told(51), "give back n3");
    ASSERT_CONTAINS(child.rig.query(ALLOT_QUERY_LIST), "\"n[0-1]\"");
    ck_assert_uint_eq(child.rig.events.size(), 2);
    ASSERT_OUTCOME(child.rig.release(all), "ended");
}

TEST(nodes_for_a_withdrawn_request_do_not_join) {
    Child child(2);
    child.rig.create("nodes=3 timeout=2");
    ASSERT_CONTAINS(child.told(4), "withdraw #1");
    try {
        child.supply(1, "n2");
        ck_abort_msg("it joined");
    } catch (const Refusal& refusal) {
        ck_assert_int_eq(refusal.status(), PMIX_ERR_NOT_FOUND);
    }
    ASSERT_CONTAINS(child.rig.free(), "cores=8 ");
}

} // namespace allot::plugin
