// allot.resource draws on a pool in the node, in its rack, or in the whole cluster.

#include "test/plugin/state_file.hpp"

namespace allot::plugin {
namespace {

const std::string pools = R"(
version: 1
pools: [{type: license, size: 5, unit: seats}, {type: scratch, size: 3 TB}]
racks:
  count: 2
  pools: {type: power, size: 3, unit: kW}
  nodes: {hosts: "n[0-3]", cores: 4, pools: {type: port, size: 2, unit: ports}}
)";

struct Case {
    const char* request;
    int copies; ///< that fit at once
};

const Case cases[] = {
    {"pool=license=1", 5},
    {"pool=license=2", 2},
    {"slots=2 pool=license=1", 2},
    {"nodes=2 pool=license=2", 1},
    {"nodes=1 slot={slots=2 pool=license=1} slot={cpp=2}", 2},
    {"pool=scratch=1.5T", 2},
    {"pool=scratch=1024", 3},
    {"pool=power=2", 2},
    {"slots=3 pool=power=1", 2},
    {"nodes=2 pool=power=2", 1},
    {"list=n0 cpus=1 pool=power=1", 3},
    {"pool=port=1", 8},
    {"nodes=1-4 slot={pool=port=2}", 1},
    {"pool=port=1 pool=license=1", 5},
    {"pool=power=2,license=1", 2},
    {"pool=license=1,power=2", 2},
    {"nodes=1 pool=license=1,power=2", 2},
    {"cpp=5 pool=license=1", 0},
    {"pool=license=6", 0},
    {"slots=3 pool=power=2", 0},
};

TEST_ROWS(a_pool_is_never_overdrawn_and_comes_back, std::size(cases)) {
    const auto [request, copies] = cases[row];
    Rig rig(pools);
    for (int copy = 0; copy < copies; ++copy)
        ck_assert_int_eq(rig.create(request + std::string(" now")).status, PMIX_SUCCESS);
    Rig restarted(pools, {}, StateFile().save_and_load(rig));
    const Result& next = restarted.create(request);
    ASSERT_OUTCOME(next, copies > 0 ? "waits" : "never");
    if (copies > 0) {
        restarted.release(rig.results().front());
        ck_assert(!next.waits() && next.status == PMIX_SUCCESS);
    }
}

TEST(a_range_gets_as_many_nodes_as_the_pool_can_feed) {
    for (const auto& [request, nodes] : {std::pair{"nodes=1-8 pool=license=1", 4},
                                         {"nodes=1-8 pool=license=2", 2},
                                         {"nodes=1-8 cpp=1 pool=license=1", 4},
                                         {"nodes=2-8 slot={slots=2 pool=license=1}", 2},
                                         {"nodes=1-8 pool=power=2", 2},
                                         {"nodes=1-3 pool=power=1,license=1", 3}}) {
        Rig rig(pools);
        const Result& job = rig.create(request);
        ck_assert_msg(job.status == PMIX_SUCCESS && !job.waits(), "%s", request);
        ck_assert_int_eq(
            rig.scheduler().ledger().allocations().begin()->second.holding.held_size().nodes,
            nodes);
    }
    Rig rig(pools);
    ASSERT_OUTCOME(rig.create("nodes=3-4 pool=license=2"), "never");
}

TEST(a_slot_takes_its_part_of_a_pool_with_it) {
    Rig rig(pools);
    const Result& job = rig.create("slots=5 pool=license=1");
    rig.release(job, "slots=2");
    ASSERT_OUTCOME(rig.create("pool=license=3 now"), "busy");
    ck_assert_int_eq(rig.create("pool=license=2 now").status, PMIX_SUCCESS);
}

const std::pair<const char*, const char*> refused_draws[] = {
    {"pool=license", "expected a type and"},
    {"pool=license=0", "expected a type and"},
    {"pool=license=1.5", "expected a type and"},
    {"pool=license=1 pool=license=2", "two amounts"},
    {"pool=core=1", "no pool"},
    {"pool=licence=1", "no type 'licence'"},
    {"pool=license=1G", "seats"},
    {"nodes=1-2 pool=license=1 elastic", "a pool outside the nodes"},
    {"nodes=1 slot={slots=1+ pool=license=1}", "exact number"},
};

TEST_ROWS(a_bad_amount_is_refused_with_its_cause, std::size(refused_draws)) {
    Rig rig(pools);
    ASSERT_CONTAINS(rig.create(refused_draws[row].first).reason, refused_draws[row].second);
}

} // namespace
} // namespace allot::plugin
