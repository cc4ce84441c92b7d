// The checker and the exhaustive search are themselves tested here, on answers known by hand.

#include "test/proof/best_gpus.hpp"
#include "test/proof/exhaust.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

#include <iterator>

namespace allot::proof {
namespace {

constexpr std::int64_t gib = gibibyte;

// clang-format off
enum { c0, r0, n0, core0, core1, gpu0, mem0, n1, core2, core3, rabbit0, ssd0, r1, n2, core4, core5 };

Tree two_racks() {
    return Tree({
        {outside, "cluster", "c0"},
        {c0, "rack", "r0"},
        {r0, "node", "n0", 0, 0, {"fast"}},
        {n0, "core", "core0"}, {n0, "core", "core1", 1}, {n0, "gpu", "gpu0"},
        {n0, "memory", "mem0", 0, -1, {}, "GiB", 4},
        {r0, "node", "n1", 1, 1},
        {n1, "core", "core2"}, {n1, "core", "core3", 1},
        {r0, "rabbit", "rabbit0"},
        {rabbit0, "ssd", "ssd0", 0, -1, {}, "GiB", 4},
        {c0, "rack", "r1", 1},
        {r1, "node", "n2", 2, 2},
        {n2, "core", "core4"}, {.parent = n2, .type = "core", .name = "core5", .down = true},
    });
}
// clang-format on

Pick whole(int vertex, int parent = outside, std::uint32_t request = 0) {
    return {parent, request, Use::whole, vertex};
}
Pick shared(int vertex, int parent = outside, std::uint32_t request = 0) {
    return {parent, request, Use::shared, vertex};
}
Pick drawn(int vertex, std::int64_t amount, int parent = outside, std::uint32_t request = 0) {
    return {parent, request, Use::drawn, vertex, amount};
}
Pick copy_in(int vertex, std::uint32_t request = 0) {
    return {outside, request, Use::slot, vertex, 0, "s"};
}

Jobspec job_of(const std::string& resources) {
    return parse_jobspec("resources: [" + resources + "]", "test");
}

Load load_of(const Tree& tree, const Picks& picks) {
    Load load;
    for (const Pick& pick : picks)
        add_to_load(tree, pick, load);
    return load;
}

struct Doctored {
    const char* resources;
    Picks valid;
    Picks doctored;
    const char* complaint;
    Picks others; ///< what other jobs hold
};

const Doctored doctored[] = {
    {"{type: core, count: 2}", {whole(core0), whole(core2)}, {whole(core0)}, "wrong count"},
    {"{type: core, count: 1}", {whole(core0)}, {whole(core0), whole(core1)}, "wrong count"},
    {"{type: core, count: 1}", {whole(core0)}, {whole(gpu0)}, "wrong type"},
    {"{type: core, count: 1}", {whole(core4)}, {whole(core5)}, "down"},
    {"{type: core, count: 1}", {whole(core0)}, {shared(core0)}, "wrong way"},
    {"{type: core, count: 1}", {whole(core2)}, {whole(core0)}, "another job", {whole(n0)}},
    {"{type: node, count: 1}", {whole(n1)}, {whole(n0)}, "another job", {drawn(mem0, 1)}},
    {"{type: node, count: 1}", {whole(n1)}, {whole(n0)}, "another job", {shared(n0)}},
    {"{type: node, count: 1, constraints: {properties: [fast]}}",
     {whole(n0)},
     {whole(n1)},
     "ruled out"},
    {"{type: node, count: 1, with: [{type: core, count: 1}]}",
     {shared(n0), whole(core0, 0)},
     {shared(n0), whole(core2, 0)},
     "outside the enclosing"},
    {"{type: memory, count: 2}", {drawn(mem0, 2 * gib)}, {drawn(mem0, 2 * gib + 1)}, "wrong count"},
    {"{type: memory, count: {min: 1}}",
     {drawn(mem0, gib)},
     {drawn(mem0, 2 * gib)},
     "overdrawn",
     {drawn(mem0, 3 * gib)}},
    {"{type: node, count: 1}, {type: core, count: 1}",
     {whole(n0), whole(core2, outside, 1)},
     {whole(n0), whole(core0, outside, 1)},
     "used again"},
    {"{type: rack, count: 2, exclusive: false}",
     {shared(r0), shared(r1)},
     {shared(r0), shared(r0)},
     "rule 4"},
    {"{type: slot, count: 2, label: s, with: [{type: node, count: 1, exclusive: false}]}",
     {copy_in(c0), shared(n0, 0), copy_in(c0), shared(n1, 2)},
     {copy_in(c0), shared(n0, 0), copy_in(c0), shared(n0, 2)},
     "rule 5"},
    {"{type: slot, count: 1, label: s, with: [{type: core, count: 2}]}",
     {copy_in(n0), whole(core0, 0), whole(core1, 0)},
     {copy_in(r0), whole(core0, 0), whole(core2, 0)},
     "stay together"},
    {"{type: slot, count: 1, label: s, with: [{type: node, count: 1}, {type: rabbit, count: 1}]}",
     {copy_in(r0), whole(n1, 0), whole(rabbit0, 0, 1)},
     {copy_in(c0), whole(n2, 0), whole(rabbit0, 0, 1)},
     "stay together"},
    {"{type: node, count: 1, with: [{type: core, count: {min: 1}}]}",
     {shared(n2), whole(core4, 0)},
     {shared(n0), whole(core0, 0)},
     "room to grow"},
    {"{type: node, count: {min: 1}}, {type: core, count: 2}",
     {whole(n0), whole(n2), whole(core2, outside, 1), whole(core3, outside, 1)},
     {whole(n0), whole(core2, outside, 1), whole(core4, outside, 1)},
     "another placement"},
    {"{type: xor_slot, count: 1, label: s, with: [{type: gpu, count: 1}]},"
     "{type: xor_slot, count: 1, label: s, with: [{type: core, count: 1}]}",
     {copy_in(n0), whole(gpu0, 0)},
     {copy_in(n0, 1), whole(core0, 0)},
     "rule 9"},
    {"{type: gpu, count: 0.5}",
     {drawn(gpu0, 500'000)},
     {drawn(gpu0, 250'000), drawn(gpu0, 250'000)},
     "split"},
    {"{type: gpu, count: 0.5}, {type: gpu, count: 0.25}",
     {drawn(gpu0, 500'000), drawn(gpu0, 250'000, outside, 1)},
     {drawn(gpu0, 500'000)},
     "wrong count",
     {drawn(gpu0, 250'000)}},
    {"{type: node, count: 1, with: [{type: memory, count: all}]}",
     {shared(n0), drawn(mem0, 4 * gib, 0)},
     {shared(n0), drawn(mem0, 3 * gib, 0)},
     "is left"},
};

TEST_ROWS(checker_tells_a_doctored_placement_from_a_valid_one, std::size(doctored)) {
    const Doctored& one = doctored[row];
    const Tree tree = two_racks();
    const Load load = load_of(tree, one.others);
    const Jobspec jobspec = job_of(one.resources);
    const Choice job = choices_of(tree, jobspec).front();
    ASSERT_TEXT(broken_rule(tree, load, {}, job, one.valid), "");
    ASSERT_CONTAINS(broken_rule(tree, load, {}, job, one.doctored), one.complaint);
}

/// Two cores in one node keep to every one of these, and the second pair does not.
struct Limited {
    Jobspec locality;
    Most most;
    Picks doctored;
    const char* complaint;
};

const Limited limited[] = {
    {{}, {.nodes = 1}, {whole(core0), whole(core2)}, "too many nodes"},
    {{}, {.nodes = 0, .own_hosts = {"n0"}}, {whole(core2), whole(core3)}, "too many nodes"},
    {{.within = "rack"}, {}, {whole(core0), whole(core4)}, "several zones"},
    {{.spread = "rack"}, {}, {whole(core0), whole(core2)}, "two hosts"},
    {{.near = "rack"}, {}, {whole(core0), whole(core4)}, "fewer zones"},
};

TEST_ROWS(checker_holds_a_job_to_its_limits, std::size(limited)) {
    const Tree tree = two_racks();
    const Jobspec jobspec = job_of("{type: core, count: 2}");
    const Choice job = choices_of(tree, jobspec).front();
    const Limits limits(tree, limited[row].locality, limited[row].most);
    ASSERT_TEXT(broken_rule(tree, {}, limits, job, {whole(core0), whole(core1)}), "");
    ASSERT_CONTAINS(broken_rule(tree, {}, limits, job, limited[row].doctored),
                    limited[row].complaint);
}

TEST(checker_rejects_two_slots_in_one_node_if_they_are_to_be_spread) {
    const Tree tree = two_racks();
    Jobspec jobspec = job_of("{type: slot, label: s, count: 2, with: [{type: core, count: 1}]}");
    jobspec.spread = "node";
    const Choice job = choices_of(tree, jobspec).front();
    const Pick copy = copy_in(r0);
    ASSERT_TEXT(broken_rule(tree, {}, {}, job, {copy, whole(core0, 0), copy, whole(core2, 2)}), "");
    ASSERT_CONTAINS(broken_rule(tree, {}, {}, job, {copy, whole(core0, 0), copy, whole(core1, 2)}),
                    "rule 13");
}

TEST(checker_rejects_a_rack_with_a_drained_host) {
    const Tree tree = two_racks();
    const Jobspec jobspec = job_of("{type: rack, count: 1}");
    const Choice job = choices_of(tree, jobspec).front();
    const Load load{.drained = tree.subtree(n1)};
    ASSERT_TEXT(broken_rule(tree, load, {}, job, {whole(r1)}), "");
    ASSERT_CONTAINS(broken_rule(tree, load, {}, job, {whole(r0)}), "drained");
}

/// The job fits with `most` between its two halves, and not with one more.
struct Edge {
    const char* before;
    int most;
    const char* after;
    Picks others;
};

const Edge edge_cases[] = {
    {"{type: core, count: ", 5, "}"},
    {"{type: node, count: ", 1, "}", {whole(core0), shared(n1)}},
    {"{type: slot, label: s, count: ", 2, ", with: [{type: core, count: 2}]}"},
    {"{type: core, count: 1}, {type: node, count: ", 2, ", with: [{type: core, count: 2}]}"},
    {"{type: memory, count: 1}, {type: memory, unit: MB, count: ", 2048, "}", {drawn(mem0, gib)}},
    {"{type: memory, count: 1}, {type: node, count: ", 2, "}"},
    {"{type: slot, label: s, count: ", 2,
     ", with: [{type: node, count: 1}, "
     "{type: rabbit, count: 1, exclusive: false, with: [{type: ssd, count: 1}]}]}"},
};

// clang-format off
enum { linked0 = 2, linked1, linked2, far_node, far_gpu, supply0, supply1 };

Tree linked_nodes() {
    return Tree({
        {.type = "cluster", .name = "c0", .links = {{"s1", 0, "s0"}}},
        {.parent = 0, .type = "node", .name = "n0", .rank = 0, .links = {{"s0"}}},
        {.parent = 1, .type = "gpu", .name = "gpu0", .links = {{"gpu1", 1}}},
        {.parent = 1, .type = "gpu", .name = "gpu1", .id = 1, .links = {{"gpu2", 2}}},
        {.parent = 1, .type = "gpu", .name = "gpu2", .id = 2},
        {.parent = 0, .type = "node", .name = "n1", .rank = 1, .links = {{"s1"}}},
        {far_node, "gpu", "gpu0"},
        {.parent = 0, .type = "watts", .name = "a", .unit = "W", .feeds = std::vector<std::string>{"n0"}},
        {.parent = 0, .type = "watts", .name = "b", .id = 1, .unit = "W", .feeds = std::vector<std::string>{"n1"}},
    });
}
// clang-format on

const struct {
    const char *resources, *system;
    Picks valid, doctored;
    const char* complaint;
} doctored_links[] = {
    {"{type: slot, count: 1, label: s, with: [{type: gpu, count: 2}]}",
     "gpus_linked: true",
     {copy_in(1), whole(linked1, 0), whole(linked2, 0)},
     {copy_in(1), whole(linked0, 0), whole(linked2, 0)},
     "rule 14"},
    {"{type: slot, count: 1, label: s, with: [{type: gpu, count: 2}]}",
     "",
     {copy_in(1), whole(linked1, 0), whole(linked2, 0)},
     {copy_in(1), whole(linked0, 0), whole(linked2, 0)},
     "could be linked"},
    {"{type: slot, count: 1, label: s, with: [{type: gpu, count: 2}]}",
     "",
     {copy_in(1), whole(linked1, 0), whole(linked2, 0)},
     {copy_in(1), whole(linked0, 0), whole(linked1, 0)},
     "better GPUs are free"},
    {"{type: slot, count: 1, label: s, with: [{type: gpu, count: 1}]}",
     "",
     {copy_in(1), whole(linked0, 0)},
     {copy_in(1), whole(linked1, 0)},
     "better GPUs are free"},
    {"{type: slot, count: 2, label: s, with: [{type: gpu, count: 1}]}",
     "max_hops: 1",
     {copy_in(1), whole(linked0, 0), copy_in(1), whole(linked1, 2)},
     {copy_in(1), whole(linked0, 0), copy_in(far_node), whole(far_gpu, 2)},
     "too far apart"},
    {"{type: slot, count: 2, label: s, with: [{type: gpu, count: 1}]}",
     "near: switch",
     {copy_in(1), whole(linked0, 0), copy_in(1), whole(linked1, 2)},
     {copy_in(1), whole(linked0, 0), copy_in(far_node), whole(far_gpu, 2)},
     "fewer hops"},
    {"{type: slot, count: 1, label: s, with: [{type: node, count: 1}, {type: watts, count: 1}]}",
     "",
     {copy_in(0), whole(far_node, 0), drawn(supply1, 1, 0, 1)},
     {copy_in(0), whole(far_node, 0), drawn(supply0, 1, 0, 1)},
     "rule 16"},
};

TEST_ROWS(checker_holds_a_job_to_links_and_feeds, std::size(doctored_links)) {
    const auto& one = doctored_links[row];
    const Tree tree = linked_nodes();
    const Jobspec jobspec = parse_jobspec(
        fmt::format("resources: [{}]\nattributes: {{system: {{{}}}}}", one.resources, one.system),
        "test");
    const Choice job = choices_of(tree, jobspec).front();
    const Limits limits(tree, jobspec, {});
    const auto complaint = [&](const Picks& picks) {
        return broken_rule(tree, {}, limits, job, picks) +
               better_gpus(tree, {}, jobspec, limits, job, picks);
    };
    ASSERT_TEXT(complaint(one.valid), "");
    ASSERT_CONTAINS(complaint(one.doctored), one.complaint);
}

TEST_ROWS(search_finds_the_edge, std::size(edge_cases)) {
    const Edge& edge = edge_cases[row];
    const Tree tree = two_racks();
    for (const int count : {edge.most, edge.most + 1}) {
        const Jobspec jobspec = job_of(edge.before + std::to_string(count) + edge.after);
        const Choice job = choices_of(tree, jobspec).front();
        ck_assert_int_eq(fits(tree, load_of(tree, edge.others), {}, job), count == edge.most);
    }
}

} // namespace
} // namespace allot::proof
