#include "matcher/graph/edit.hpp"
#include "test/matcher/search/machine.hpp"
#include "test/support/suite.hpp"

namespace allot::test {
namespace {

struct Refusal {
    const char* cluster;
    std::vector<const char*> earlier;
    const char* job;
    const char* answer;
};

const char* const mixed =
    "nodes: [{hosts: 'a[0-211]', sockets: 2, cores: 36, gpus: 4, memory: 64}, "
    "{hosts: 'b[0-87]', sockets: 2, cores: 36, gpus: 8, properties: fat}]";
const char* const racks =
    "racks: {count: 3, rabbits: {ssd: 4 TB}, nodes: {hosts: 'n[0-5]', cores: 4}}";

const std::vector<Refusal> refusals = {
    {mixed,
     {"node[200](gpu[1])"},
     "node[15 if gpus=4](slot[4](core[1] gpu[1]))",
     "busy: node[15] → gpu[4]: 12 nodes fit; 200 have too few GPUs free, 88 fail gpus=4"},
    {racks,
     {"node[4] | host:n[0-3]", "rack[1 id=2](ssd[3 TB])"},
     "slot[1](node[1](core[1]) rabbit[1 shared](ssd[2 TB]))",
     "busy: slot[1] → ssd[2 TiB]: 0 slots fit; 2 racks have too few nodes free, 1 has too little "
     "ssd free; 9 TiB of ssd is free in total, but only 1 TiB in the 1 rack that has enough nodes "
     "free"},
    {racks,
     {"node[4](core[4]) | host:n[0-3]", "rack[1 id=2](ssd[3 TB])"},
     "slot[1](node[1 shared](core[1]) ssd[2 TB])",
     "busy: slot[1] → ssd[2 TiB]: 0 slots fit; 2 racks have too few cores free, 1 has too little "
     "ssd free; 9 TiB of ssd is free in total, but only 1 TiB in the 1 rack that has enough cores "
     "free"},
    {racks,
     {"node[6](core[1])"},
     "slot[2](node[1] ssd[1])",
     "busy: slot[2] → node[1]: it needs 2 nodes in all, and no nodes are free"},
    {racks,
     {"node[2](core[3])", "node[3](core[2])"},
     "slot[3](core[3])",
     "busy: slot[3] → core[3]: 1 slot fits, in 1 node; 5 nodes have too few cores free; 12 cores "
     "are free in total"},
    {mixed,
     {},
     "slot[1](core[40])",
     "impossible: slot[1] → core[40]: 0 slots fit; 300 nodes have too few cores"},
    {mixed,
     {"gpu[1]"},
     "slot[388](core[18] gpu[4])",
     "busy: slot[388] → gpu[4]: 387 slots fit, in 299 nodes; 1 node has too few GPUs free; it "
     "needs 1552 GPUs in all, and only 1551 GPUs are free"},
    {mixed,
     {},
     "node[1](socket[1](core[20]))",
     "impossible: node[1]: 0 nodes fit; 300 have no room for socket[1] → core[20]"},
    {mixed,
     {},
     "socket[1](core[20])",
     "impossible: socket[1] → core[20]: 0 sockets fit; 600 have too few cores"},
    {racks, {"core[20]"}, "core[5]", "busy: core[5]: only 4 cores are free"},
    {racks,
     {"node[6](core[3])"},
     "slot[1](core[2])",
     "busy: slot[1] → core[2]: 0 slots fit; 6 nodes have too few cores free; 6 cores are free in "
     "total"},
    {racks,
     {"core[1]"},
     "slot[6](node[1])",
     "busy: slot[6] → node[1]: 5 nodes fit, of 6 needed; 1 is in use"},
    {racks,
     {},
     "core[13] | host:n[0-2]",
     "impossible: core[13]: only 12 cores can be had; 3 nodes fail host:n[0-2]"},
    {racks, {}, "ssd[13 TB]", "impossible: ssd[13 TB]: the cluster has only 12 TiB of ssd"},
    {racks,
     {},
     "slot[4](core[4]) slot[3](core[3])",
     "impossible: slot[4] → core[4], slot[3] → core[3]: together they need 25 cores, and the "
     "cluster has only 24 cores"},
    {racks,
     {},
     "node[4](core[1]) node[3](core[2])",
     "impossible: node[4] → core[1], node[3] → core[2]: together they need 7 different nodes, and "
     "only 6 fit any of them"},
    {racks,
     {},
     "rack[1](node[1](core[1]) node[2](core[2]))",
     "impossible: rack[1]: 0 racks fit; 3 have no room for node[1] → core[1], node[2] → core[2] "
     "together"},
    {racks,
     {},
     "slot[5](core[3]) slot[3](core[2])",
     "impossible: slot[5] → core[3], slot[3] → core[2]: each has room alone, but no packing holds "
     "them together; they need 21 of 24 cores"},
    {racks,
     {},
     "rack[1](slot[2](core[3]) slot[1](core[2]))",
     "impossible: rack[1] → (slot[2] → core[3], slot[1] → core[2]): 3 racks have enough in total, "
     "but packed in any way none fits"},
    {"nodes: {hosts: 'n[0-3]', cores: 4}\ndown: n2",
     {},
     "node[4]",
     "impossible: node[4]: 3 nodes fit; 1 is down"},
    {mixed,
     {},
     "node[1](cores[1])",
     "impossible: cores[1]: the cluster has no type 'cores'; did you mean 'core'?"},
    {mixed,
     {},
     "node[1] | fatt",
     "impossible: node[1]: 0 nodes fit; 300 fail fatt; nothing has the property 'fatt'; did you "
     "mean 'fat'?"},
    {mixed,
     {},
     "node[1] | host:b88",
     "impossible: node[1]: 0 nodes fit; 300 fail host:b88; the cluster has no host 'b88'; did you "
     "mean 'a88'?"},
};

} // namespace

TEST(nodes_that_all_lack_memory_are_not_said_to_have_the_cores) {
    Machine machine(
        "nodes: [{hosts: 'a[0-1]', cores: 8, memory: 8}, {hosts: b0, cores: 2, memory: 8}]");
    for (const char* earlier : {"core[7] memory[6] | host:a0", "core[1] memory[6] | host:a1"})
        ASSERT_TEXT(name_of(machine.allocate(job(earlier)).verdict), "granted");
    ASSERT_TEXT(machine.ask("node[1](core[4] memory[4])"),
                "busy: node[1] → memory[4 GiB]: 0 nodes fit; 2 have too little memory free, "
                "1 has too few cores free; 12 GiB of memory is free in total");
}

TEST(a_refusal_accounts_for_every_node_however_it_is_used) {
    Machine machine("nodes: [{hosts: 'a[0-5]', cores: 8}, {hosts: b0, cores: 8, properties: fat}]");
    for (const char* earlier : {"node[1] | host:a0", "core[7] | host:a1", "core[5] | host:a2",
                                "core[1] | host:a3", "core[6] | host:b0"})
        ASSERT_TEXT(name_of(machine.allocate(job(earlier)).verdict), "granted");
    machine.occupancy.set_drained(machine.cluster().find_host("a4").value_or(0), true);
    ASSERT_TEXT(machine.ask("node[3](core[4]) | not fat"),
                "busy: node[3] → core[4]: 2 nodes fit; 2 have too few cores free, 1 is drained, "
                "1 is in use, 1 fails not fat");
    ASSERT_TEXT(machine.ask("node[2]"), "busy: node[2]: 1 node fits; 5 are in use, 1 is drained");
}

TEST(a_host_that_has_left_is_not_counted) {
    const Machine before("nodes: {hosts: 'n[0-2]', cores: 4}");
    Machine machine(without_hosts(before.cluster(), {&before.cluster().hosts().back(), 1}));
    machine.allocate(job("node[2]"));
    ASSERT_TEXT(machine.ask("node[1]"), "busy: node[1]: 0 nodes fit; 2 are in use");
    ASSERT_TEXT(machine.ask("core[9]"), "impossible: core[9]: the cluster has only 8 cores");
}

TEST_ROWS(a_refusal_says_what_fails_with_numbers, refusals.size()) {
    const Refusal& refusal = refusals[row];
    Machine machine(refusal.cluster);
    for (const char* earlier : refusal.earlier)
        ASSERT_TEXT(name_of(machine.allocate(job(earlier)).verdict), "granted");
    ASSERT_TEXT(machine.ask(refusal.job), refusal.answer);
}

} // namespace allot::test
