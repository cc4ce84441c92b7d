// Each row asks for jobs one after another, and gives the very resources that each gets.
#include "test/matcher/search/story.hpp"

namespace allot::test {
namespace {

const char* const two_nodes = "nodes: {hosts: 'n[0-1]', sockets: 2, cores: 8, gpus: 2, memory: 16}";
const char* const three_racks = "racks: {count: 3, rabbits: {ssd: 4 TB}, "
                                "nodes: {hosts: 'n[0-5]', cores: 4}}";
const char* const uneven = "racks: {nodes: [{hosts: 'big[0-1]', cores: 40}, "
                           "{hosts: small, cores: 4}]}";

/// A refusal is given by its verdict alone.
const std::vector<Story> stories = {
    // Depth
    {two_nodes, {{"core[10]", "n0: core0-7; n1: core0-1"}}},
    {two_nodes, {{"cluster[1](socket[3](core[1]))", "n0: core0,4; n1: core0"}}},
    {two_nodes, {{"socket[1](core[5])", "impossible"}, {"core[1](node[1])", "impossible"}}},
    // Rule 6 speaks of the hosts at or below the enclosing match
    {"nodes: [{hosts: n0, cores: 4}, {hosts: s0, type: storage_node, cores: 2}]",
     {{"storage_node[1](slot[2](core[1]))", "s0: core0-1"}}},
    {"racks: [{names: r0, nodes: {hosts: n0, cores: 1, ssd: 8}},"
     " {names: r1, ssd: 8, nodes: {hosts: n1, cores: 2}}]",
     {{"rack[2](slot[1](core[1] ssd[8]))", "n0: core0 ssd0=8 GiB; r1: ssd0=8 GiB; n1: core0"}}},
    // Pools
    {"ssd: 100 GB\nnodes: {hosts: n0, cores: 1}",
     {{"ssd[40 GB]", "cluster0: ssd0=40 GiB"},
      {"ssd[40 GB]", "cluster0: ssd0=40 GiB"},
      {"ssd[40 GB]", "busy"},
      {"ssd[20480 MiB]", "cluster0: ssd0=20 GiB"}}},
    {two_nodes, {{"node[1](memory[9])", "n0: memory0=8 GiB memory1=1 GiB"}}},
    {two_nodes,
     {{"core[1 GB]", "invalid"},
      {"memory[1 parsecs]", "invalid"},
      {"memory[1](core[1])", "invalid"},
      {"xor_slot[1](core[1]) xor_slot[1](core[1 GB])", "invalid"}}},
    // Exclusive
    {two_nodes,
     {{"node[1](core[1])", "n0: core0"},
      {"node[1]", "n1: whole"},
      {"node[1]", "busy"},
      {"socket[1]", "n0: socket1"},
      {"gpu[2]", "busy"}}},
    {two_nodes, {{"node[2 shared]", ""}, {"node[1]", "busy"}, {"core[1]", "n0: core0"}}},
    {two_nodes, {{"node[2] core[1]", "impossible"}}},
    {three_racks,
     {{"core[1]", "n0: core0"}, {"rack[2]", "rack1: whole; rack2: whole"}, {"node[2]", "busy"}}},
    // Siblings
    {uneven,
     {{"rack[1](node[1](core[1]) node[2](core[40]))",
       "big0: core0-39; big1: core0-39; small: core0"}}},
    {uneven,
     {{"rack[1](node[2](core[40]) node[1](core[1]))",
       "big0: core0-39; big1: core0-39; small: core0"}}},
    {"nodes: {hosts: n0, cores: 4, gpus: 1}",
     {{"node[1](slot[1](core[3]) slot[1](core[4] gpu[1]))", "impossible"}}},
    {two_nodes, {{"node[1](socket[1](core[1]) socket[1](core[1]))", "n0: core0,4"}}},
    // Slots
    {two_nodes, {{"slot[3](node[1 shared](core[1]))", "impossible"}}},
    {two_nodes, {{"node[1](slot[2](socket[1 shared](core[1])))", "n0: core0-1"}}},
    {two_nodes, {{"slot[3](core[5])", "impossible"}, {"slot[1](slot[9](core[1]))", "impossible"}}},
    {three_racks,
     {{"slot[4](node[1](core[1]) rabbit[1 shared](ssd[2048]))",
       "rack0: ssd0=4 TiB; n0: whole core0; n1: whole core0; "
       "rack1: ssd0=4 TiB; n2: whole core0; n3: whole core0"}}},
    {three_racks,
     {{"slot[2](node[1] ssd[3 TB])",
       "rack0: ssd0=3 TiB; n0: whole; rack1: ssd0=3 TiB; n2: whole"}}},
    {three_racks,
     {{"slot[1](node[3] ssd[1])", "impossible"},
      {"slot[1](node[3])", "n0: whole; n1: whole; n2: whole"}}},
    // Ranges
    {two_nodes,
     {{"node[2](slot[2](core[1] gpu[1]) slot[1](core[1+]))",
       "n0: core0-7 gpu0-1; n1: core0-7 gpu0-1"}}},
    {two_nodes, {{"core[1-100:3:*]", "n0: core0-7; n1: core0"}, {"core[2,5,9]", "n1: core1-5"}}},
    {two_nodes, {{"slot[1](node[1](memory[1+]))", "n0: whole memory0=8 GiB memory1=8 GiB"}}},
    {"nodes: [{hosts: two, cores: 2}, {hosts: three, cores: 3}]",
     {{"slot[1+](core[2]) slot[1](core[1])", "two: core0-1; three: core0-2"}}},
    {two_nodes, {{"slot[1+](core[1 shared])", "invalid"}}},
    // Constraints
    {"nodes: [{hosts: s0, type: storage_node, cores: 2}, {hosts: n0, cores: 4, properties: tag}]",
     {{"core[3] | tag", "n0: core0-2"},
      {"core[2] | tag", "busy"},
      {"core[5] | tag", "impossible"}}},
    {"nodes: [{hosts: fat, cores: 36, gpus: 8}, {hosts: lean, cores: 36, gpus: 4}]",
     {{"node[1 if gpus=4](slot[2](core[18] gpu[2]))", "lean: core0-35 gpu0-3"},
      {"node[1 if gpus=4](slot[2](core[18] gpu[2]))", "busy"}}},
    {three_racks,
     {{"node[2] | host:n[1,4-5] and not rank:4", "n1: whole; n5: whole"},
      {"node[1 id=3](core[2 id=1,3])", "n3: core1,3"},
      {"rack[1] | not host:n2", "busy"}}},
    {"nodes: {hosts: n0, cores: 4, parts: [{names: 'core[2-3]', properties: fast}, "
     "{names: core0, down: true}]}",
     {{"core[3 if fast]", "impossible"}, {"core[1] core[2 if fast]", "n0: core1-3"}}},
    // Alternatives
    {two_nodes,
     {{"xor_slot[3](gpu[1]) xor_slot[1](core[2])", "n0: gpu0-1; n1: gpu0"},
      {"xor_slot[3](gpu[1]) xor_slot[1](core[2])", "n0: core0-1"},
      {"xor_slot[1](fpga[1]) xor_slot[2](gpu[1])", "busy"}}},
    // The default policy
    {"nodes: [{hosts: fat, cores: 8, gpus: 8}, {hosts: 'lean[0-1]', cores: 8}]",
     {{"core[1] | host:lean1", "lean1: core0"}, {"slot[1](core[2])", "lean1: core1-2"}}},
    {two_nodes,
     {{"node[1](core[3])", "n0: core0-2"},
      {"slot[1](core[2] gpu[1] memory[4])", "n0: core4-5 gpu1 memory1=4 GiB"},
      {"slot[1](core[3])", "n0: core3,6-7"}}},
};

} // namespace

TEST_ROWS(the_rules_give_these_very_resources, stories.size()) {
    Machine machine(stories[row].cluster);
    for (const Exchange& exchange : stories[row].exchanges) {
        const Outcome outcome = machine.allocate(job(exchange.job));
        ASSERT_TEXT(outcome.verdict == Verdict::granted ? machine.describe(outcome)
                                                        : name_of(outcome.verdict),
                    exchange.answer);
    }
}

TEST(the_low_policy_takes_the_lowest_numbers) {
    Machine machine(
        "nodes: [{hosts: fat, sockets: 2, cores: 8, gpus: 8}, {hosts: lean, cores: 8}]");
    machine.options.policy = Policy::low;
    ASSERT_TEXT(machine.ask("slot[1](core[3])"), "fat: core0-2");
    ASSERT_TEXT(machine.ask("slot[1](core[2])"), "fat: core3-4");
}

TEST(every_gpu_counts_when_slots_fill_the_machine) {
    Machine machine("nodes: [{hosts: 'a[0-149]', cores: 36, gpus: 4}, "
                    "{hosts: 'b[0-149]', cores: 36, gpus: 8}]");
    const Jobspec all = job("slot[450](core[18] gpu[4])");
    ASSERT_TEXT(name_of(machine.match(all).verdict), "granted");
    const Outcome one = machine.allocate(job("gpu[1]"));
    ASSERT_TEXT(name_of(machine.match(all).verdict), "busy");
    machine.release(one);
    ASSERT_TEXT(name_of(machine.match(all).verdict), "granted");
}

TEST(a_drained_node_makes_a_request_wait) {
    Machine machine(three_racks);
    const LocationId n0 = machine.cluster().hosts().front();
    machine.occupancy.set_drained(n0, true);
    ASSERT_TEXT(machine.ask("node[6]"), "busy: node[6]: 5 nodes fit; 1 is drained");
    ASSERT_TEXT(name_of(machine.match(job("rack[3]")).verdict), "busy");
    machine.occupancy.set_drained(n0, false);
    ASSERT_TEXT(name_of(machine.match(job("rack[3]")).verdict), "granted");
}

} // namespace allot::test
