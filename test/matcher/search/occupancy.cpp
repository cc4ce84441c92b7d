#include "test/matcher/search/machine.hpp"
#include "test/support/suite.hpp"

namespace allot::test {
namespace {

const char* const small_nodes = "nodes: {hosts: 'n[0-1]', sockets: 2, cores: 4, memory: 8}";

std::vector<Hold> holds_for(Machine& machine, const char* text) {
    return holds_of(machine.cluster(), machine.match(job(text)).placement);
}

} // namespace

TEST(holds_that_clash_cannot_be_taken) {
    Machine machine(small_nodes);
    const std::vector<Hold> node = holds_for(machine, "node[1]");
    std::vector<Hold> memory = holds_for(machine, "memory[3]");
    machine.occupancy.take(memory);
    ck_assert(!machine.occupancy.can_take(node));
    ck_assert(!machine.occupancy.can_take(memory));
    machine.occupancy.give_back(memory);
    ck_assert(machine.occupancy.can_take(node));
    memory.push_back(memory.front());
    ck_assert(!machine.occupancy.can_take(memory));
}

TEST(a_run_comes_back_in_pieces) {
    Machine machine(small_nodes);
    const std::vector<Hold> run = holds_for(machine, "core[2]");
    ck_assert_uint_eq(run.size(), 1);
    machine.occupancy.take(run);
    std::vector<Hold> pieces{run[0], run[0]};
    pieces[0].end = pieces[1].begin = machine.cluster().part({run[0].location, run[0].begin}).end;

    machine.occupancy.give_back({&pieces[1], 1});
    ASSERT_TEXT(machine.describe(machine.match(job("core[1]"))), "n0: core1");
    ASSERT_TEXT(name_of(machine.match(job("node[2]")).verdict), "busy");
    machine.occupancy.give_back({pieces.data(), 1});
    ASSERT_TEXT(machine.ask("node[2]"), "n0: whole; n1: whole");
}

TEST(the_free_part_of_a_busy_node_can_be_set_aside) {
    Machine machine(small_nodes);
    const std::vector<Hold> node = holds_for(machine, "node[1]");
    const Outcome other = machine.allocate(job("node[1](core[1] memory[1])"));
    const std::vector<Hold> aside = machine.occupancy.take_free_part(node);
    ASSERT_TEXT(machine.describe(machine.match(job("core[1] memory[1]"))),
                "n1: core0 memory0=1 GiB");
    machine.occupancy.give_back(aside);
    machine.release(other);
    ck_assert(machine.occupancy.can_take(node));
}

} // namespace allot::test
