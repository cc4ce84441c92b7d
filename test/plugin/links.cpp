// Links and feeds hold through waiting, partial releases and restarts.

#include "test/plugin/state_file.hpp"

namespace allot::plugin {
namespace {

const std::string linked_cluster = R"(
version: 1
nodes: {hosts: "n[0-3]", cores: 4, gpus: 4, gpu_links: [{between: "0,2"}, {between: "1,3"}]}
links: [{switch: even, to: "n[0,2]"}, {switch: odd, to: "n[1,3]"}, {switch: top, to: "even,odd"}]
pools: [{type: power, size: 500, unit: W, feeds: "n[0,3]"},
        {type: power, size: 500, unit: W, feeds: "n[1,2]"}]
)";

const struct {
    const char *held, *request;
} blocked_requests[] = {
    {"list=n[0-1]", "nodes=2 hops=1"},
    {"nodes=4 slot={gpus=3}", "gpus=2 linked"},
    {"nodes=2 pool=power=300", "nodes=1 pool=power=300"},
    {"slots=2 pool=power=300", "pool=power=300"},
    {"list=n0 pool=power=300", "list=n3 pool=power=300"},
    {"nodes=1-4 pool=power=400", "pool=power=200"},
};

TEST_ROWS(a_request_waits_for_links_or_feeds_across_a_restart, std::size(blocked_requests)) {
    const auto [held, request] = blocked_requests[row];
    Rig rig(linked_cluster);
    const Result& holder = rig.create(held + std::string(" now"));
    ck_assert_int_eq(holder.status, PMIX_SUCCESS);
    Rig restarted(linked_cluster, {}, StateFile().save_and_load(rig));
    const Result& next = restarted.create(request);
    ASSERT_OUTCOME(next, "waits");
    restarted.release(holder);
    ck_assert(!next.waits() && next.status == PMIX_SUCCESS);
}

TEST(a_node_that_goes_back_frees_the_pool_that_feeds_it) {
    Rig rig(linked_cluster);
    const Result& job = rig.create("list=n[0-1] pool=power=300");
    ck_assert_int_eq(rig.release(job, "list=n1").status, PMIX_SUCCESS);
    ASSERT_OUTCOME(rig.create("list=n3 pool=power=300 now"), "busy");
    const Result& next = rig.create("list=n2 pool=power=300 now");
    ck_assert(!next.waits() && next.status == PMIX_SUCCESS);
}

const std::string power_in_racks = R"(
version: 1
racks: {count: 2, nodes: {hosts: "n[0-3]", cores: 1}, pools: {type: power, size: 500, unit: W}}
)";
const std::string power_across_racks = R"(
version: 1
racks: {count: 2, nodes: {hosts: "n[0-3]", cores: 1}}
pools: {type: power, count: 2, size: 500, unit: W, feeds: "n[1,3,0,2]"}
)";

const char* const node_with_power =
    "spec={type: rack, count: 1, with: [{type: slot, count: 1, label: s, with: "
    "[{type: node, count: 1}, {type: power, count: 400}]}]}";

// So it is with a JGF that an earlier release read, which ignored the edges of such pools.
TEST(a_draw_follows_its_node_when_the_pools_come_to_feed_nodes) {
    Rig before(power_in_racks);
    const Result& job = before.create(node_with_power);
    ASSERT_OUTCOME(job, "n0 0 slots=1");
    StateFile file;
    Rig after(power_across_racks, {}, file.save_and_load(before));
    ASSERT_TEXT(after.logged, "");
    ASSERT_OUTCOME(after.create("list=n2 pool=power=101 now"), "busy");
    ASSERT_OUTCOME(after.create("list=n1 pool=power=500 now"), "n1 0 slots=1");
    Rig again(power_across_racks, {}, file.save_and_load(after));
    const Result& waiter = again.create("list=n2 pool=power=500");
    ASSERT_OUTCOME(waiter, "waits");
    again.release(job);
    ASSERT_OUTCOME(waiter, "n2 0 slots=1");
}

const struct {
    const char* request;
    int watts;
} racks_with_power[] = {
    {node_with_power, 400},
    {"spec={type: rack, count: 1}", 500},
    {"spec={type: rack, count: 1, with: [{type: slot, count: 1, label: s, with: "
     "[{type: power, count: 300}]}]}",
     300},
};

TEST_ROWS(no_power_is_lost_when_the_pools_come_to_feed_nodes, std::size(racks_with_power)) {
    const auto [request, watts] = racks_with_power[row];
    Rig rig(power_in_racks);
    const auto free_watts = [&rig] {
        return rig.scheduler().ledger().occupancy().left_in_pool({0, 1}) +
               rig.scheduler().ledger().occupancy().left_in_pool({0, 2});
    };
    const Result& first = rig.create(request);
    const Result& second = rig.create(request);
    rig.logged.clear();
    rig.reload(power_across_racks);
    ASSERT_TEXT(rig.logged, "");
    ck_assert_int_eq(free_watts(), 1000 - 2 * watts);
    rig.release(first);
    ck_assert_int_eq(free_watts(), 1000 - watts);
    rig.release(second);
    ck_assert_int_eq(free_watts(), 1000);
}

TEST(what_no_link_or_feed_allows_is_refused_at_once) {
    Rig rig(linked_cluster);
    for (const char* request : {"nodes=3 hops=2", "gpus=3 linked", "nodes=3 pool=power=300"})
        ASSERT_OUTCOME(rig.create(request), "never");
}

} // namespace
} // namespace allot::plugin
