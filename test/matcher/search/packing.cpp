#include "test/matcher/search/planted.hpp"
#include "test/support/suite.hpp"

namespace allot::test {
namespace {

struct Packing {
    const char* cluster;
    const char* job;
    const char* verdict;
};

const char* const thirty_cores = "nodes: {hosts: 'n[1-302]', cores: 30}";
const char* const forty_cores = "nodes: {hosts: 'n[1-300]', cores: 40}";

const std::vector<Packing> packings = {
    // First-fit puts two 16s on a node and strands the rest; each node takes 16 + 13 + 11.
    {forty_cores, "slot[300](core[16]) slot[300](core[13]) slot[300](core[11])", "granted"},
    {forty_cores, "slot[300](core[11]) slot[300](core[13]) slot[300](core[16])", "granted"},
    // As many cores, but that is the only way to fill a node.
    {forty_cores, "slot[302](core[16]) slot[295](core[13]) slot[303](core[11])", "impossible"},
    // A fraction of a node would do for the remainders here, so only branching refutes it.
    {thirty_cores, "slot[201](core[15]) slot[302](core[10]) slot[504](core[6])", "impossible"},
    {thirty_cores, "slot[201](core[15]) slot[302](core[10]) slot[502](core[6])", "granted"},
    // Neither request is the harder one on every node.
    {"nodes: [{hosts: 'a[1-100]', cores: 8, gpus: 2, memory: 64}, "
     "{hosts: 'b[1-100]', cores: 16, gpus: 2, memory: 8}]",
     "node[100](gpu[2]) node[100](memory[16])", "granted"},
    // Only sockets of 5 + 5 and 4 + 3 + 3 hold these.
    {"nodes: {hosts: 'n[1-200]', sockets: 2, cores: 20}",
     "slot[400](socket[1 shared](core[5])) slot[200](socket[1 shared](core[4])) "
     "slot[400](socket[1 shared](core[3]))",
     "granted"},
    // Many demands that never compete with one another, only with the cores held whole.
    {"nodes: {hosts: n0, cores: 4}", "slot[4](core[1] slot[8](core[2 shared]))", "impossible"},
    {"nodes: {hosts: n0, cores: 4}", "slot[90](core[1 shared if host:n0] core[4 shared])",
     "impossible"},
    {"nodes: {hosts: n0, cores: 9}", "slot[3-7](slot[9](core[1+ shared]))", "granted"},
    // The nodes without storage must stay out of the racks that have it.
    {"racks: [{count: 20, ssd: 4 TB, nodes: {hosts: 'a[1-80]', cores: 4}}, "
     "{count: 20, nodes: {hosts: 'b[1-80]', cores: 8}}]",
     "slot[40](node[2]) slot[80](node[1] ssd[1 TB])", "granted"},
};

const std::vector<Planted::Recipe> recipes = {
    {300, 3}, {300, 4}, {200, 3, true}, {100, 2, false, true}};

} // namespace

TEST_ROWS(tight_packings_are_decided, packings.size()) {
    Machine machine(packings[row].cluster);
    ASSERT_TEXT(name_of(machine.allocate(job(packings[row].job)).verdict), packings[row].verdict);
}

TEST_ROWS(a_request_made_by_filling_the_machine_is_granted, 4 * recipes.size()) {
    Planted planted(recipes[row % recipes.size()], row / recipes.size());
    const Outcome outcome = planted.machine.allocate(planted.jobspec);
    ASSERT_TEXT(name_of(outcome.verdict), "granted");
    std::vector<Amount> copies(planted.jobspec.resources.size());
    for (const Match& match : outcome.placement.matches)
        if (match.parent == top_level)
            ++copies[match.request];
    for (std::size_t nth = 0; nth < copies.size(); ++nth)
        ck_assert_int_eq(copies[nth], planted.jobspec.resources[nth].count.min);
}

} // namespace allot::test
