// Limits on a job as a whole: its size, `within`, `spread` and `near`.
#include "test/matcher/search/machine.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

#include <set>

namespace allot::test {
namespace {

struct Row {
    const char* cluster;
    std::vector<const char*> earlier;
    const char* job;
    const char* answer;
    SizeLimit most;
};

const char* const hundred = "nodes: {hosts: 'n[0-99]', cores: 64, gpus: 2}";
const char* const switches = "groups: {type: switch, count: 3, nodes: {hosts: 'n[0-11]', sockets: "
                             "2, numa: 1, cores: 8, memory: 8}}";
const char* const fat_and_thin =
    "nodes: [{hosts: gpu, cores: 4, gpus: 1}, {hosts: cpu, cores: 64}]";

const std::vector<Row> rows = {
    // Size
    {hundred, {"core[60]"}, "slot[8](core[1])", "n1: core0-7", {.nodes = 1}},
    {hundred, {"core[60]"}, "slot[8](core[1])", "n0: core60-63; n1: core0-3", {.nodes = 2}},
    {hundred, {}, "slot[1+](core[30])", "n0: core0-59; n1: core0-59", {.nodes = 2}},
    {hundred, {}, "node[1+]", "n0: whole; n1: whole; n2: whole", {.cores = 200}},
    {hundred, {}, "node[1](core[1+] gpu[1+])", "n0: core0-4 gpu0", {.cores = 5, .gpus = 1}},
    {hundred, {}, "slot[8](gpu[0.25])", "n0: gpu0=1 gpu1=1", {.gpus = 2}},
    {hundred,
     {},
     "node[3]",
     "impossible: it needs at least 3 nodes, and may have only 2",
     {.nodes = 2}},
    {hundred,
     {},
     "node[2]",
     "impossible: it needs at least 128 cores, and may have only 100",
     {.cores = 100}},
    {hundred,
     {},
     "core[65]",
     "impossible: it may have only 1 node, and the cluster has no placement that small",
     {.nodes = 1}},
    {hundred,
     {"node[100](core[60])"},
     "core[8]",
     "busy: it may have only 1 node, and what is free allows no placement that small",
     {.nodes = 1}},
    {hundred, {"core[6400]"}, "core[8]", "busy: core[8]: no cores are free", {.nodes = 1}},
    {fat_and_thin, {}, "node[1]", "gpu: whole", {.cores = 8}},
    {"nodes: {hosts: n0, cores: 4, threads: 2}",
     {"hwthread[1]"},
     "hwthread[2]",
     "n0: hwthread2-3",
     {.cores = 1}},
    // The hosts of the allocation that is extended cost no node. n5 is location 6.
    {hundred, {"core[60]"}, "core[8]", "n5: core0-7", {.nodes = 0, .own_hosts = {6}}},
    // Within
    {switches, {"node[1]"}, "node[4] @within switch", "n4: whole; n5: whole; n6: whole; n7: whole"},
    {switches, {"node[1]"}, "node[3] @within switch", "n1: whole; n2: whole; n3: whole"},
    {switches,
     {"switch[3](node[1 whole])"},
     "node[2+] @within switch",
     "n1: whole; n2: whole; n3: whole"},
    {switches,
     {"switch[3](node[1 whole])"},
     "node[4] @within switch",
     "busy: enough is free, but not within one switch: it needs 4 nodes, and the most that one has "
     "free is 3"},
    {switches, {"core[2]"}, "slot[3](core[1] memory[1]) @within numa", "n0: core4-6 memory1=3 GiB"},
    {switches,
     {},
     "core[5] @within numa",
     "impossible: the cluster has enough, but not within one numa: it needs 5 cores, and the most "
     "that one has is 4"},
    {switches,
     {},
     "node[1] @within swich",
     "impossible: the cluster has no type 'swich'; did you mean 'switch'?"},
    {switches, {}, "node[1] @within memory", "invalid: memory is a pool, so nothing lies in one"},
    {"ssd: 8\nracks: {count: 2, nodes: {hosts: 'n[0-3]', cores: 1}}",
     {"node[1]"},
     "node[2] ssd[1] @within rack",
     "cluster0: ssd0=1 GiB; n2: whole; n3: whole"},
    // Spread
    {switches, {}, "node[3] @spread switch", "n0: whole; n4: whole; n8: whole"},
    {switches, {}, "slot[3](core[4]) @spread switch", "n0: core0-7; n4: core0-3"},
    {switches,
     {},
     "node[4] @spread switch",
     "impossible: the cluster has enough, but not with each node in a different switch: it needs 4 "
     "nodes, and only 3 switches have room for one"},
    {switches,
     {"switch[2]"},
     "node[2] @spread switch",
     "busy: enough is free, but not with each node in a different switch: it needs 2 nodes, and "
     "only 1 switch has room for one"},
    {switches, {}, "slot[2](core[1]) @spread node", "n0: core0; n1: core0"},
    {switches, {}, "node[1](slot[2](core[1])) @spread numa", "n0: core0,4"},
    // Near
    {switches, {"node[1]"}, "node[4] @near switch", "n4: whole; n5: whole; n6: whole; n7: whole"},
    {switches,
     {"switch[2](node[3 whole])"},
     "node[5] @near switch",
     "n3: whole; n8: whole; n9: whole; n10: whole; n11: whole"},
    {switches,
     {"switch[3](node[3 whole])"},
     "node[3] @near switch",
     "n3: whole; n7: whole; n11: whole"},
    {switches,
     {"switch[3](node[3 whole])"},
     "node[2+] @near switch",
     "n3: whole; n7: whole; n11: whole"},
    {switches, {"core[6]"}, "slot[4](core[1]) @near node", "n1: core0-3"},
    {switches, {"core[2]"}, "slot[4](core[1]) @near numa", "n0: core4-7"},
};

/// Racks of 16 with a third of their nodes held, unevenly.
Machine ragged_racks(int racks) {
    Machine machine(fmt::format("racks: {{count: {}, nodes: {{hosts: 'n[0-{}]', cores: 8}}}}",
                                racks, 16 * racks - 1));
    for (int rack = 0; rack < racks; ++rack)
        machine.allocate(job(
            fmt::format("node[{}] | host:n[{}-{}]", 2 + rack * 7 % 9, 16 * rack, 16 * rack + 15)));
    return machine;
}

std::size_t racks_in(const Machine& machine, const Outcome& outcome) {
    std::set<LocationId> racks;
    for (const Match& match : outcome.placement.matches)
        if (machine.cluster().is_host(match.location))
            racks.insert(machine.cluster().location(match.location).parent);
    return racks.size();
}

} // namespace

TEST_ROWS(a_job_keeps_to_its_limits, rows.size()) {
    Machine machine(rows[row].cluster);
    for (const char* earlier : rows[row].earlier)
        ASSERT_TEXT(name_of(machine.allocate(job(earlier)).verdict), "granted");
    machine.options.most = rows[row].most;
    const Outcome outcome = machine.match(job(rows[row].job));
    ASSERT_TEXT(machine.describe(outcome), rows[row].answer);
    ck_assert(outcome.exceeds_most == (outcome.reason.find("may have only") != std::string::npos));
}

TEST(near_finds_the_least_number_on_a_large_machine) {
    Machine machine = ragged_racks(900);
    machine.options.work_limit = 250'000;
    // A hundred racks have 14 nodes free, and a hundred have 13.
    ck_assert_uint_eq(racks_in(machine, machine.match(job("node[1400] @near rack"))), 100);
    ck_assert_uint_eq(racks_in(machine, machine.match(job("slot[1414](core[8]) @near rack"))), 102);
}

TEST(near_weighs_only_the_emptiest_of_many_unlike_racks) {
    Machine machine("racks: {count: 600, nodes: {hosts: 'n[0-9599]', cores: 64}}");
    for (int rack = 0; rack < 600; ++rack)
        machine.allocate(job(fmt::format("node[{}](core[{}]) | host:n[{}-{}]", 2 + rack % 11,
                                         1 + rack % 61, 16 * rack, 16 * rack + 15)));
    const Outcome outcome = machine.match(job("node[56] @near rack"));
    ck_assert_uint_eq(racks_in(machine, outcome), 4);
    ck_assert_uint_le(outcome.work, 3 * machine.match(job("node[56]")).work);
}

TEST(near_never_costs_a_job_its_grant) {
    Machine machine = ragged_racks(90);
    machine.options.work_limit = 40;
    ck_assert_uint_ge(racks_in(machine, machine.match(job("node[140] @near rack"))), 10);
}

TEST(limits_cost_no_more_steps_on_a_larger_machine) {
    const auto steps_on = [](int racks, const char* text) {
        Machine machine = ragged_racks(racks);
        machine.allocate(job("core[5]"));
        machine.options.most.nodes = 40;
        const Outcome outcome = machine.match(job(text));
        ASSERT_TEXT(name_of(outcome.verdict), "granted");
        return outcome.work;
    };
    for (const char* text : {"node[12] @within rack", "node[8] @spread rack", "node[40] @near rack",
                             "slot[320](core[1])", "slot[1+](core[4])"})
        ck_assert_uint_le(steps_on(900, text), 2 * steps_on(90, text));
}

} // namespace allot::test
