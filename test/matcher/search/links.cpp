// Links between GPUs, hops between nodes, and pools that feed nodes across the tree.
#include "matcher/graph/edit.hpp"
#include "test/matcher/search/story.hpp"

#include <fmt/core.h>

namespace allot::test {
namespace {

const char* const crossed_pairs = R"(
nodes: {hosts: 'n[0-1]', cores: 8, gpus: 4, gpu_links: [{between: "0,2"}, {between: "1,3"}]})";
const char* const chain_of_gpus = R"(
nodes: {hosts: n0, cores: 8, gpus: 4, gpu_links: [{between: "0-1", bandwidth: 100},
        {between: "1-2", bandwidth: 400}, {between: "2-3", bandwidth: 100}]})";
const char* const better_second_socket = R"(
nodes: {hosts: n0, sockets: 2, cores: 8, gpus: 4, gpu_links: [{between: "0-3", bandwidth: 100},
        {between: "2-3", bandwidth: 300}]})";
const char* const two_pods = R"(
groups: {type: switch, names: 'leaf[0-3]', nodes: {hosts: 'n[0-7]', cores: 2}}
links: [{switch: 'a[0-1]', to: 'leaf[0,2]'}, {switch: 'b[0-1]', to: 'leaf[1,3]'},
        {switch: top, to: 'a[0-1],b[0-1]'}])";
const char* const only_links = R"(
nodes: {hosts: 'n[0-3]', cores: 2}
links: [{switch: even, to: 'n[0,2]'}, {switch: odd, to: 'n[1,3]'}, {switch: top, to: 'even,odd'}])";
const char* const crossed_supplies = R"(
racks: {count: 2, nodes: {hosts: 'n[0-3]', cores: 2}}
pools: [{type: power, size: 500, unit: W, feeds: 'n[0,2]'},
        {type: power, size: 700, unit: W, feeds: 'n[1,3]'}])";

const std::vector<Story> link_stories = {
    // Sets of GPUs
    {crossed_pairs,
     {{"slot[1](core[1] gpu[2])", "n0: core0 gpu0,2"},
      {"slot[1](core[1] gpu[1])", "n0: core1 gpu1"},
      {"slot[1](gpu[1 id=0])", "n1: gpu0"},
      {"slot[1](gpu[1])", "n0: gpu3"},
      {"slot[1](gpu[1])", "n1: gpu2"},
      {"slot[1](gpu[3]) @linked",
       "impossible: the cluster has enough, but not with each slot's GPUs linked"}}},
    {crossed_pairs,
     {{"slot[1](gpu[2 id=0-1])", "n0: gpu0-1"},
      {"slot[1](gpu[2])", "n1: gpu0,2"},
      {"slot[2](gpu[2]) @linked", "busy: enough is free, but not with each slot's GPUs linked"},
      {"slot[2](gpu[2])", "n0: gpu2-3; n1: gpu1,3"}}},
    {chain_of_gpus, {{"slot[1](gpu[2])", "n0: gpu1-2"}, {"slot[1](gpu[2])", "n0: gpu0,3"}}},
    {chain_of_gpus, {{"slot[1](gpu[1])", "n0: gpu0"}, {"slot[1](gpu[3]) @linked", "n0: gpu1-3"}}},
    {chain_of_gpus,
     {{"slot[1](gpu[1 id=1])", "n0: gpu1"}, {"slot[1](gpu[2+]) @linked", "n0: gpu2-3"}}},
    {better_second_socket, {{"slot[1](core[2] gpu[2])", "n0: core4-5 gpu2-3"}}},
    {"nodes: {hosts: n0, cores: 2, gpus: 2}",
     {{"slot[1](gpu[2]) @linked", "impossible: the cluster has enough, but not with each slot's "
                                  "GPUs linked; no links between GPUs are known"},
      {"gpu[2] @linked", "invalid: gpu[2]: to be linked, GPUs must be asked for in a node, or in a "
                         "slot that lies in one"},
      {"slot[1](gpu[1] gpu[1]) @linked", "invalid: gpu[1]: to be linked, all the GPUs of a slot or "
                                         "node must be asked for by one request"},
      {"slot[2](gpu[1]) @linked", "n0: gpu0-1"}}},

    // Hops
    {two_pods,
     {{"node[1]", "n0: whole"},
      {"node[2] @hops 1", "n2: whole; n3: whole"},
      {"node[3] @hops 3", "n1: whole; n4: whole; n5: whole"},
      {"node[3] @hops 2",
       "impossible: the cluster has enough, but not on nodes that are at most 2 switches apart"}}},
    {two_pods,
     {{"node[2] | host:n[0,2]", "n0: whole; n2: whole"},
      {"node[4] @hops 3",
       "busy: enough is free, but not on nodes that are at most 3 switches apart"},
      {"node[2+] @hops 4", "n1: whole; n4: whole; n5: whole"},
      {"slot[2](core[1]) @hops 0", "n3: core0-1"}}},
    {two_pods,
     {{"node[3] | host:n[0,2,3]", "n0: whole; n2: whole; n3: whole"},
      {"node[1] | host:n4", "n4: whole"},
      {"node[2] @near switch | not host:n7", "n1: whole; n5: whole"}}},
    {only_links,
     {{"node[2] @within switch", "n0: whole; n2: whole"},
      {"node[2] @spread switch", "impossible: the cluster has no type 'switch'"}}},
    {only_links, {{"node[2] @near switch", "n0: whole; n2: whole"}}},
    {"nodes: {hosts: 'n[0-1]', cores: 2}",
     {{"node[2] @hops 9", "impossible: the cluster has enough, but not on nodes that are at most 9 "
                          "switches apart; no switches are known"},
      {"core[2] @hops 9", "n0: core0-1"}}},

    // Feeds
    {crossed_supplies,
     {{"slot[2](node[1] power[300])", "cluster0: power0=300 W power1=300 W; n0: whole; n1: whole"},
      {"slot[1](node[1] power[300])", "cluster0: power1=300 W; n3: whole"},
      {"slot[1](node[1] power[250])", "busy: the nodes that could hold it have too little power "
                                      "left in the pools that feed them"},
      {"slot[4](node[1] power[300])",
       "impossible: the nodes that could hold it are fed too little power"},
      {"slot[1+](slot[1](core[1]) power[100])", "cluster0: power0=200 W; n2: core0-1"}}},
    {crossed_supplies,
     {{"slot[2](node[1] power[300]) @within rack",
       "cluster0: power0=300 W power1=300 W; n0: whole; n1: whole"},
      {"slot[1](rack[1] power[1])",
       "invalid: slot[1]: a pool that feeds nodes is asked for in a top-level slot, beside the "
       "nodes or their parts, and with no group"}}},
};

TEST_ROWS(links_and_feeds_decide_what_is_granted, link_stories.size()) {
    check_story(link_stories[row]);
}

TEST(linked_pairs_are_found_where_the_best_pair_is_in_their_way) {
    Machine machine(chain_of_gpus);
    const Placement placement = machine.match(job("slot[2](gpu[2])")).placement;
    std::map<MatchId, IdSet> gpus;
    for (const Match& match : placement.matches)
        if (match.use == Use::whole)
            gpus[match.parent].add(machine.cluster().part({match.location, match.begin}).id);
    ck_assert_uint_eq(gpus.size(), 2);
    for (const auto& [slot, pair] : gpus)
        ck_assert(pair.text() == "0-1" || pair.text() == "2-3");
}

TEST(feeds_outlast_a_pool_that_is_declared_later) {
    const Resource licenses{.type = "license", .id = 0, .unit = "seats", .size = 1};
    Machine machine(with_pool(Machine(crossed_supplies).cluster(), licenses));
    ASSERT_TEXT(machine.ask("slot[1](node[1] power[600] license[1])"),
                "cluster0: license0=1 seats power1=600 W; n1: whole");
}

const char* const flat_requests[] = {"slot[1](core[1] gpu[2])", "slot[1](gpu[2]) @linked",
                                     "slot[1](gpu[3]) @linked", "node[8] @hops 1",
                                     "node[17] @hops 1",        "node[40] @hops 3",
                                     "node[20] @near switch"};

/// Half of the nodes have two GPUs free that are not linked.
TEST_ROWS(work_with_links_does_not_grow_with_the_machine, std::size(flat_requests)) {
    const auto work_on = [&](int pods) {
        Machine machine(fmt::format(R"(
groups: {{type: switch, count: {0}, groups: {{type: switch, count: 4, nodes: {{hosts: 'n[1-{1}]',
          cores: 2, gpus: 4, gpu_links: [{{between: "0,2"}}, {{between: "1,3"}}]}}}}}})",
                                    pods, 64 * pods));
        machine.allocate(job(fmt::format("node[{}](core[1] gpu[2 id=0-1])", 32 * pods)));
        return machine.match(job(flat_requests[row])).work;
    };
    ck_assert_uint_le(work_on(40), work_on(4));
}

} // namespace
} // namespace allot::test
