#include "test/e2e/requests/grants.hpp"

#include <fmt/core.h>

// The four shapes, on their example clusters: each as attributes, and as its example jobspec.

namespace allot::test {
namespace {

std::string example_cluster(const std::string& name) {
    return contents(source_path("examples/clusters/" + name + ".yaml"));
}

InfoArray example_jobspec(const std::string& name) {
    return {{ALLOT_JOBSPEC, contents(source_path("examples/jobspecs/" + name + ".yaml"))}};
}

TEST(mixed_slots) {
    const Daemon daemon(example_cluster("mixed-slots"));
    Client client(daemon);
    std::string expected;
    for (int node = 0; node < 15; ++node) {
        // Each GPU's core is on that GPU's own socket.
        expected += fmt::format("{1}n{0} gpu 0 gpus=0; n{0} gpu 1 gpus=1; n{0} gpu 18 gpus=2; "
                                "n{0} gpu 19 gpus=3; n{0} rest 2-17,20-35",
                                node, node == 0 ? "" : "; ");
    }
    ASSERT_TEXT(try_out(client, {{PMIX_ALLOC_NUM_NODES, 15},
                                 slot({{ALLOT_LABEL, "gpu"}, {PMIX_NUM_SLOTS, 4}, {ALLOT_GPUS, 1}}),
                                 slot({{ALLOT_LABEL, "rest"}, {PMIX_CPUS_PER_PROC, "1+"}})}),
                expected);
    ASSERT_TEXT(try_out(client, example_jobspec("mixed-slots")), expected);
}

TEST_ROWS(grouping, 2) {
    const Daemon daemon(example_cluster("grouping"), lowest_first);
    Client client(daemon);
    const InfoArray request = row == 0 ? example_jobspec("grouping")
                                       : InfoArray{{PMIX_ALLOC_NUM_NODES, 3},
                                                   {ALLOT_STORAGE, "2 TB"},
                                                   {PMIX_STORAGE_ACCESSIBILITY, "rack"}};
    const auto on = [](int first) {
        return fmt::format("n{1} {0}; n{2} {0}; n{3} {0}", "task 0-31 mem=262144 ssd=2097152",
                           first, first + 1, first + 2);
    };
    ASSERT_TEXT(slots_granted(client, request), on(0));
    // This one shares rack0's rabbit, and so takes the last of its 8 TB.
    ASSERT_TEXT(slots_granted(client, request), on(3));
}

TEST(siblings) {
    const Daemon daemon(example_cluster("siblings"));
    Client client(daemon);
    ASSERT_TEXT(try_out(client, example_jobspec("siblings")), "small0 0; large0 0-39; large1 0-39");

    // Attributes cannot name a rack, but a host list can.
    const Info one = group({{PMIX_ALLOC_NUM_NODES, 1}, {PMIX_CPUS_PER_PROC, 1}});
    const Info two = group({{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_CPUS_PER_PROC, 40}});
    const Info in_rack1{ALLOT_REQUIRES, "host:large[2-3],small1"};
    ASSERT_TEXT(try_out(client, {one, two, in_rack1}),
                "small1 task 0; large2 task 0-39; large3 task 0-39");
    ASSERT_TEXT(try_out(client, {two, one, in_rack1}),
                "large2 task 0-39; large3 task 0-39; small1 task 0");
}

TEST(properties) {
    const Daemon daemon(example_cluster("properties"), lowest_first);
    Client client(daemon);
    const std::string expected = "lean0 task 0-17 gpus=0-1; lean0 task 18-35 gpus=2-3";
    ASSERT_TEXT(try_out(client, example_jobspec("properties")), expected);
    ASSERT_TEXT(try_out(client, {{PMIX_ALLOC_NUM_NODES, 1},
                                 {ALLOT_REQUIRES, "gpus=4"},
                                 {PMIX_NUM_SLOTS, 2},
                                 {PMIX_CPUS_PER_PROC, 18},
                                 {ALLOT_GPUS, 2}}),
                expected);
}

TEST(every_gpu_of_a_mixed_machine) {
    const Daemon daemon(example_cluster("properties"));
    Client client(daemon);
    const InfoArray all{
        {PMIX_NUM_SLOTS, 450}, {PMIX_CPUS_PER_PROC, 18}, {ALLOT_GPUS, 4}, {PMIX_IMMEDIATE, true}};
    const std::string one_gpu = client.allocate({{ALLOT_GPUS, 1}}).text(PMIX_ALLOC_ID);
    ASSERT_STATUS(client.allocate(all), PMIX_ERR_RESOURCE_BUSY);
    ASSERT_STATUS(client.release(one_gpu), PMIX_SUCCESS);
    const Reply grant = client.allocate(all);
    ASSERT_TEXT(grant.text(PMIX_NUM_SLOTS), "450");
    ASSERT_TEXT(grant.text(PMIX_ALLOC_NUM_NODES), "300");
}

} // namespace
} // namespace allot::test
