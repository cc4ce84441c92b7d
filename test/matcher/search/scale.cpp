// Cost is counted in the search's own steps, which are the same on every machine.
#include "test/matcher/search/machine.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

namespace allot::test {
namespace {

std::string racks_of_16(int nodes) {
    return fmt::format("racks: {{count: {}, rabbits: {{ssd: 16 TB}}, "
                       "nodes: {{hosts: 'n[0-{}]', cores: 36, gpus: 4}}}}",
                       nodes / 16, nodes - 1);
}

const std::vector<const char*> requests = {
    "slot[1](core[4] gpu[1])",
    "slot[1](core[8])",
    "node[4]",
    "node[15](slot[4](core[1] gpu[1]) slot[1](core[1+]))",
    "slot[3](node[1](core[1]) rabbit[1 shared](ssd[2048]))",
    "rack[1](node[1](core[1]) node[2](core[20]))",
    "node[1 if gpus=4](slot[2](core[18] gpu[2]))",
    "core[1000000000]",
};

std::vector<std::uint64_t> steps_on(int nodes) {
    Machine machine(racks_of_16(nodes));
    std::vector<std::uint64_t> steps;
    for (const bool fragmented : {false, true}) {
        if (fragmented)
            machine.allocate(job(fmt::format("node[{}](core[30])", nodes)));
        for (const char* request : requests)
            steps.push_back(machine.match(job(request)).work);
    }
    return steps;
}

} // namespace

TEST(a_request_takes_as_many_steps_on_a_large_machine_as_on_a_small) {
    const std::vector<std::uint64_t> small = steps_on(64);
    const std::vector<std::uint64_t> large = steps_on(4096);
    for (std::size_t nth = 0; nth < small.size(); ++nth)
        ck_assert_msg(small[nth] == large[nth], "%s: %lu and %lu steps",
                      requests[nth % requests.size()], small[nth], large[nth]);
}

struct Shortage {
    const char* request;
    const char* reason;
};

const std::vector<Shortage> shortages = {
    {"slot[1](core[90])", "64 nodes have too few cores free"},
    {"slot[1](core[1] gpu[8])", "64 nodes have too few GPUs free"},
    {"slot[1](core[1] memory[90])", "64 nodes have too little memory free"},
};

TEST_ROWS(a_refusal_takes_no_more_steps_for_many_kinds_of_load, shortages.size()) {
    const auto steps_with = [&](int different_loads) {
        Machine machine("nodes: {hosts: 'n[0-63]', cores: 100, gpus: 8, memory: 100}");
        for (int node = 0; node < 64; ++node)
            machine.allocate(job(fmt::format("core[{0}] gpu[1] memory[{0}] | host:n{1}",
                                             20 + node % different_loads, node)));
        const Outcome refusal = machine.match(job(shortages[row].request));
        ASSERT_CONTAINS(refusal.reason, shortages[row].reason);
        return refusal.work;
    };
    ck_assert_uint_eq(steps_with(64), steps_with(1));
}

TEST(like_hosts_get_what_a_search_of_each_would_give) {
    Machine machine("nodes: {hosts: 'n[0-7]', sockets: 2, cores: 8, gpus: 2, memory: 8}");
    machine.allocate(job("core[3] | host:n2"));
    for (const std::string request :
         {"slot[13](core[3] memory[3])", "socket[9](core[1]) socket[5](gpu[1])",
          "node[7](slot[2](core[1] gpu[1]))", "core[45]"}) {
        // A constraint that names hosts keeps each from following another.
        const Outcome searched = machine.match(job(request + " | host:n[0-7]"));
        ASSERT_TEXT(name_of(searched.verdict), "granted");
        ck_assert_msg(machine.match(job(request)).placement == searched.placement, "%s",
                      request.c_str());
    }
}

TEST(one_core_on_each_of_thousands_of_nodes) {
    Machine machine("nodes: {hosts: 'n[0-3071]', cores: 112}");
    ASSERT_CONTAINS(machine.ask("node[3072](core[1])"), "n0: core0; n1: core0;");
    ck_assert_int_eq(machine.occupancy.free_in(0, *machine.cluster().find_type("core")),
                     3072 * 111);
}

TEST(naming_the_last_nodes_costs_no_walk_to_them) {
    Machine machine(racks_of_16(16384));
    const Outcome named = machine.match(job("node[16] | host:n[16368-16383]"));
    ASSERT_CONTAINS(machine.describe(named), "n16368: whole; n16369: whole;");
    ck_assert_uint_le(named.work, 2 * machine.match(job("node[16]")).work);
}

TEST(ten_times_the_siblings_take_ten_times_the_steps) {
    Machine machine(racks_of_16(4096));
    const auto steps_for = [&](int siblings) {
        std::string text;
        for (int nth = 0; nth < siblings; ++nth)
            text += fmt::format("node[1](core[{}]) ", 1 + nth % 3);
        const Outcome outcome = machine.match(job(text));
        ASSERT_TEXT(name_of(outcome.verdict), "granted");
        return outcome.work;
    };
    ck_assert_uint_le(steps_for(3000), 11 * steps_for(300));
}

TEST(running_out_of_work_is_no_refusal) {
    Machine machine(racks_of_16(64));
    machine.options.work_limit = 50;
    ASSERT_CONTAINS(machine.ask("slot[64](core[20]) slot[1](core[17])"), "undecided: ");
    ASSERT_TEXT(machine.ask("node[1]"), "n0: whole");
}

TEST(a_large_plain_request_is_not_a_hard_one) {
    Machine machine("nodes: {hosts: 'n[0-9999]', sockets: 2, cores: 64, memory: 256}");
    machine.options.work_limit = 250'000;
    for (int small = 0; small < 200; ++small)
        machine.allocate(
            job(fmt::format("slot[1](core[{}] memory[{}])", 33 + small % 31, 1 + small)));
    for (const char* large : {"node[5000](slot[64](core[1] memory[1]))", "slot[320000](core[1])",
                              "node[5000](slot[1+](core[8]))"})
        ASSERT_TEXT(name_of(machine.match(job(large)).verdict), "granted");

    machine.allocate(job("node[4801]"));
    ASSERT_TEXT(name_of(machine.match(job("node[5000](slot[64](core[1]))")).verdict), "busy");
}

TEST(a_placement_too_large_for_memory_is_undecided) {
    Machine machine("nodes: {hosts: n0, cores: 1}");
    machine.options.work_limit = 1000;
    ASSERT_CONTAINS(machine.ask("slot[4000000](core[1 shared])"), "undecided: ");
}

TEST(counts_too_large_to_multiply_are_impossible) {
    Machine machine(racks_of_16(64));
    Jobspec jobspec = job("slot[1](slot[1](slot[1](ssd[1 TB])))");
    for (Request* request = jobspec.resources.data(); request; request = request->with.data())
        request->count = Count::exactly(Amount{1} << 40);
    ASSERT_TEXT(name_of(machine.match(jobspec).verdict), "impossible");
}

} // namespace allot::test
