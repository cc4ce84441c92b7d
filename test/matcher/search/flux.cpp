// Jobspecs and graphs that Flux wrote.
#include "matcher/read/read.hpp"
#include "matcher/text/file.hpp"
#include "test/matcher/search/machine.hpp"
#include "test/support/suite.hpp"

#include <filesystem>

namespace allot::test {
namespace {

/// As `flux run --dry-run` shapes them.
Jobspec flux_job(const std::string& resources) {
    return parse_jobspec(R"({"resources": [)" + resources + R"(],
        "tasks": [{"command": ["app"], "slot": "task", "count": {"per_slot": 1}}],
        "attributes": {"system": {"duration": 0, "cwd": "/", "shell": {"options": {}}}},
        "version": 1})",
                         "jobspec.json");
}

} // namespace

TEST_UNLESS(every_example_of_rfc_14_is_granted, lacks_shared()) {
    Machine machine(R"(
groups:
  type: cluster
  count: 2
  groups:
    type: switch
    count: 2
    nodes: {hosts: "n[0-31]", sockets: 2, cores: 32, memory: 128, devices: {type: ib10g},
            properties: amd-mi50})");
    int examples = 0;
    for (const auto& file : std::filesystem::directory_iterator(shared_path("jobspecs/rfc14"))) {
        const Outcome outcome = machine.allocate(parse_jobspec(read_file(file.path()), "example"));
        ck_assert_msg(outcome.verdict == Verdict::granted, "%s: %s", file.path().c_str(),
                      outcome.reason.c_str());
        machine.release(outcome);
        ++examples;
    }
    ck_assert_int_ge(examples, 19);
}

TEST_UNLESS(flux_jobs_match_on_a_fluxion_graph, lacks_shared()) {
    Machine machine(read_cluster(shared_path("graphs/tiny.json")));
    const Jobspec gpus = flux_job(R"({"type": "slot", "count": 2, "label": "task",
        "with": [{"type": "core", "count": 2}, {"type": "gpu", "count": 1}]})");
    const Jobspec node = flux_job(R"({"type": "node", "count": 1, "exclusive": true, "with": [
        {"type": "slot", "count": 1, "label": "task", "with": [{"type": "core", "count": 1}]}]})");
    ASSERT_TEXT(machine.describe(machine.allocate(gpus)), "node0: core0-1,18-19 gpu0-1");
    ASSERT_TEXT(machine.describe(machine.allocate(node)), "node1: whole core0");
    ASSERT_TEXT(name_of(machine.match(gpus).verdict), "busy");
}

TEST_UNLESS(storage_comes_from_the_chassis_of_its_node, lacks_shared()) {
    Machine machine(read_cluster(shared_path("graphs/rabbit.json")));
    const Outcome outcome = machine.allocate(job("slot[1+](node[1] ssd[1000])"));
    ASSERT_TEXT(name_of(outcome.verdict), "granted");
    const std::vector<Match>& matches = outcome.placement.matches;
    std::size_t nodes = 0;
    for (const Match& match : matches) {
        if (match.use == Use::slot)
            continue;
        nodes += match.use == Use::whole;
        const LocationId chassis =
            match.begin == 0 ? machine.cluster().location(match.location).parent : match.location;
        ck_assert_uint_eq(chassis, matches[match.parent].location);
    }
    ck_assert_uint_gt(nodes, 1);
}

} // namespace allot::test
