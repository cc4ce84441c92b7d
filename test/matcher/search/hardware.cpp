// Comparisons, shares of GPUs, all of a node's memory, nearest NICs and uneven spreads.
#include "test/matcher/search/story.hpp"

#include <fmt/core.h>

#include <map>

namespace allot::test {
namespace {

const char* const two_models =
    "nodes: [{hosts: v0, cores: 4, memory: 64, gpus: {count: 2, model: Tesla-V100, memory: 16G}},"
    " {hosts: a0, cores: 8, memory: 256, gpus: {count: 2, model: NVIDIA-A100-PCIe, memory: 80G}}]";
const char* const two_cards = "nodes: {hosts: 'n[0-1]', sockets: 2, cores: 8, gpus: 2, memory: 12}";
const char* const with_nics = "nodes: {hosts: n0, sockets: 2, cores: 8, gpus: 4, "
                              "nics: {fabric: ib, count: 4, in: socket}}";
const char* const big_and_small = "nodes: [{hosts: big, cores: 40}, {hosts: small, cores: 8}]";

const std::vector<Story> hardware_stories = {
    // Comparisons
    {two_models,
     {{"gpu[1 if memory>=40G]", "a0: gpu0"},
      {"gpu[1 if memory<17]", "v0: gpu0"},
      {"gpu[1 if memory=81920MB]", "a0: gpu1"},
      {"core[1] | cores>4 and memory>=0.25T", "a0: core0"},
      {"gpu[1 if memory>16G]", "busy: gpu[1]: no GPUs are free with memory>16G"},
      {"gpu[1 if memory>=96G]", "impossible: gpu[1]: no GPUs can be had with memory>=96G; "
                                "no GPU has memory>=96G: the most is 80GiB"},
      {"node[1] | cores<4", "impossible: node[1]: 0 nodes fit; 2 fail cores<4; "
                            "no node has cores<4: the least is 4"},
      {"gpu[1 if memroy>1]", "impossible: gpu[1]: no GPUs can be had with memroy>1; "
                             "nothing has the property 'memroy'; did you mean 'memory'?"}}},
    {two_models,
     {{"gpu[2 if model~=a100]", "a0: gpu0-1"},
      {"gpu[1 if model~=TESLA_v100]", "v0: gpu0"},
      {"gpu[1 if model~=a10]", "impossible: gpu[1]: no GPUs can be had with model~=a10; "
                               "no GPU has model~=a10: there are NVIDIA-A100-PCIe, Tesla-V100"}}},
    {"nodes: {hosts: n0, cores: 1, gpus: 2, parts: [{names: gpu0, properties: memory=16GiB},"
     " {names: gpu1, properties: memory=80GiB}]}",
     {{"node[1] | gpu_memory>80G", "impossible: node[1]: 0 nodes fit; 1 fails gpu_memory>80G; "
                                   "no node has gpu_memory>80G: the most is 80GiB"},
      {"core[1] | gpu_memory>=40G and gpu_memory<40G", "n0: core0"}}},
    // Shares fill one card before the next, and keep it from being granted whole
    {two_cards,
     {{"slot[1](core[1] gpu[0.25])", "n0: core0 gpu0=0.25"},
      {"slot[3](gpu[0.25])", "n0: gpu0=0.75"},
      {"gpu[0.6]", "n0: gpu1=0.6"},
      {"gpu[0.5]", "n1: gpu0=0.5"},
      {"gpu[0.4]", "n0: gpu1=0.4"},
      {"gpu[2]", "busy: gpu[2]: only 1 GPU is free"},
      {"gpu[1]", "n1: gpu1"},
      {"gpu[0.75]", "busy: gpu[0.75]: no GPU has that much free"}}},
    {two_cards,
     {{"core[4]", "n0: core0-3"},
      {"slot[1](gpu[0.5]) | host:n1", "n1: gpu0=0.5"},
      {"slot[1](core[1] gpu[0.25])", "n1: core0 gpu0=0.25"},
      {"core[3] | host:n1", "n1: core1-3"},
      {"slot[1](core[1] gpu[0.25])", "n1: core4 gpu0=0.25"}}},
    {two_cards,
     {{"slot[1+](gpu[0.3333333])",
       "n0: gpu0=0.999999 gpu1=0.999999; n1: gpu0=0.999999 gpu1=0.999999"},
      {"core[0.5]", "invalid: core[0.5]: only a GPU can be asked for in shares"}}},
    // All of a node's memory
    {two_cards,
     {{"memory[1] | host:n0", "n0: memory0=1 GiB"},
      {"slot[3](core[1] memory[all])", "n1: core0-2 memory0=6 GiB memory1=6 GiB"},
      {"slot[1](core[1] memory[all])",
       "busy: slot[1]: 0 slots fit; 2 nodes have some memory in use"},
      {"memory[all]",
       "invalid: memory[all]: must be directly in a node, or in a slot that lies in one node"},
      {"node[1](core[all])", "invalid: core[all]: only a pool can have the count 'all'; for as "
                             "many as are free, write 1+"}}},
    // Nearest NICs
    {with_nics,
     {{"slot[1](gpu[1 id=3] nic[1 shared nearest])", "n0: gpu3 nic3"},
      {"slot[1](gpu[1 id=2] nic[2 shared nearest])", "n0: gpu2 nic2-3"},
      {"slot[2](core[1] gpu[1] nic[1 shared nearest])", "n0: core0-1 gpu0-1 nic0-1"},
      {"slot[1](core[1 id=4] nic[1 shared nearest])", "n0: core4 nic2"}}},
    {with_nics,
     {{"nic[2 id=2-3]", "n0: nic2-3"},
      {"slot[1](gpu[1 id=2] nic[1 shared nearest])", "n0: gpu2 nic0"}}},
    // An uneven spread is only for where an even one can never fit
    {big_and_small,
     {{"node[2](slot[24 uneven](core[1]))", "big: core0-39; small: core0-7"},
      {"node[2](slot[9 uneven](core[1]))",
       "busy: slot[18] over 2 nodes: an even spread can never fit, and no uneven one is free"}}},
    {big_and_small,
     {{"node[2 whole](slot[1](core[24 uneven]))", "big: whole core0-39; small: whole core0-7"}}},
    {big_and_small,
     {{"node[2](slot[25 uneven](core[1]))",
       "impossible: node[2] → core[25]: 1 node fits; 1 has too few cores; it needs 50 cores in "
       "all, "
       "and the cluster has only 48 cores; an uneven spread does not fit either"},
      {"core[6] | host:small", "small: core0-5"},
      {"node[2](slot[4 uneven](core[1]))", "busy: node[2] → core[4]: 1 node fits; 1 has too few "
                                           "cores free; 42 cores are free in total"}}},
};

} // namespace

TEST_ROWS(hardware_is_granted_as_it_is_asked_for, hardware_stories.size()) {
    check_story(hardware_stories[row]);
}

TEST(a_card_is_whole_again_when_its_last_share_goes) {
    Machine machine("nodes: {hosts: n0, cores: 2, gpus: 1}");
    const Outcome first = machine.allocate(job("gpu[0.5]"));
    const Outcome second = machine.allocate(job("gpu[0.25]"));
    machine.release(machine.allocate(job("gpu[1 shared]")));
    machine.release(first);
    ASSERT_TEXT(name_of(machine.match(job("gpu[1]")).verdict), "busy");
    machine.release(second);
    ASSERT_TEXT(machine.ask("node[1]"), "n0: whole");
}

TEST(what_is_set_aside_of_a_shared_card_is_its_remainder) {
    Machine machine("nodes: {hosts: n0, cores: 2, gpus: 1}");
    const std::vector<Hold> node =
        holds_of(machine.cluster(), machine.match(job("node[1]")).placement);
    machine.allocate(job("gpu[0.5]"));
    const std::vector<Hold> aside = machine.occupancy.take_free_part(node);
    ASSERT_TEXT(name_of(machine.match(job("gpu[0.1]")).verdict), "busy");
    machine.occupancy.give_back(aside);
    ASSERT_TEXT(machine.ask("gpu[0.5]"), "n0: gpu0=0.5");
}

TEST(slots_get_equal_parts_of_what_the_job_leaves_of_the_memory) {
    Machine machine(two_cards);
    const Outcome outcome = machine.match(job("node[1](slot[4](core[1] memory[all]) memory[2])"));
    std::map<MatchId, Amount> by_parent;
    for (const Match& match : outcome.placement.matches)
        if (match.use == Use::drawn && outcome.placement.matches[match.parent].use == Use::slot)
            by_parent[match.parent] += match.amount;
    ck_assert_uint_eq(by_parent.size(), 4);
    for (const auto& [slot, amount] : by_parent)
        ck_assert_int_eq(amount, 2560 * mebibyte);
}

TEST(labelled_storage_carries_its_label) {
    Machine machine("racks: {ssd: 8, nodes: {hosts: n0, cores: 2}}");
    Jobspec jobspec = job("ssd[1] ssd[2] slot[1](core[1])");
    jobspec.resources[0].label = jobspec.resources[2].label = "io";
    const Placement placement = machine.match(jobspec).placement;
    std::map<std::uint32_t, std::string> labels;
    for (const Match& match : placement.matches)
        if (match.parent == top_level)
            labels[match.request] = match.has_label() ? placement.labels[match.label] : "none";
    ASSERT_TEXT(labels[0] + labels[1] + labels[2], "iononeio");
}

TEST_UNLESS(a_large_gpu_is_found_among_real_machines, lacks_shared()) {
    Machine machine(fmt::format("nodes: [{{hosts: sierra, xml: '{}'}}, {{hosts: ipa, xml: '{}'}}]",
                                shared_path("topologies/sierra.xml"),
                                shared_path("topologies/ipa20.xml")));
    ASSERT_CONTAINS(machine.ask("gpu[1]"), "sierra: gpu");
    ASSERT_CONTAINS(machine.ask("gpu[1 if memory>=40GB]"), "ipa: gpu");
}

} // namespace allot::test
