#include "matcher/read/read.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"

#include <fmt/format.h>

using namespace allot;
using namespace allot::test;

namespace {

using Edges = std::vector<std::pair<int, int>>;

/// Vertex i has the id "i" and the i-th metadata, in which ' stands for ".
std::string jgf(const std::vector<std::string>& metadata, const Edges& edges) {
    std::string vertices;
    for (std::size_t id = 0; id < metadata.size(); ++id)
        vertices += fmt::format(",{{'id': '{}', 'metadata': {{{}}}}}", id, metadata[id]);
    std::string links;
    for (const auto& [source, target] : edges)
        links += fmt::format(",{{'source': '{}', 'target': {}}}", source, target);
    return replaced(fmt::format("{{'graph': {{'edges': [{}], 'nodes': [{}]}}}}", links.erase(0, 1),
                                vertices.erase(0, 1)),
                    "'", "\"");
}

TEST(jgf_needs_only_types) {
    const Cluster cluster = parse_cluster(
        jgf({"'type': 'cluster'", "'type': 'node', 'name': 'b7', 'properties': {'a': '', 'b': 1}",
             "'type': 'node', 'basename': 'n', 'id': 3, 'rank': 0, 'status': 1",
             "'type': ' Memory', 'size': 4.0", "'type': 'memory', 'size': 512, 'unit': 'MB'",
             "'type': 'core', 'paths': {'containment': '/cluster0/b7/core9'}",
             "'type': 'power', 'size': 300", "'type': 'pdu', 'paths': {'power': '/pdu0'}"},
            {{0, 2}, {0, 1}, {1, 3}, {2, 4}, {1, 5}, {0, 6}, {7, 1}}),
        "g.json");
    ASSERT_TEXT(outline(cluster, "/cluster0"),
                "cluster0(power6=300 units b7(memory3=4 GiB core9) n3!(memory4!=512 MiB))");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/b7"), "a b=1 cores=1 gpus=0 memory=4GiB");
    ck_assert_int_eq(part_at(cluster, "/cluster0/b7/core9").id, 9);
    ASSERT_TEXT(cluster.location(cluster.hosts()[1]).name, "b7");
    ck_assert_int_eq(cluster.location(cluster.hosts()[1]).rank, 1);
}

TEST(jgf_follows_only_containment) {
    const Cluster cluster =
        parse_cluster(R"({"version": 1, "execution": {}, "scheduling": {"graph": {
        "nodes": [{"id": "0", "metadata": {"type": "rack"}}, {"id": "1", "metadata": {"type": "node"}}],
        "edges": [{"source": "1", "target": "0", "metadata": {"subsystem": "power"}},
                  {"source": "1", "target": "0", "metadata": {"name": {"containment": "in"}}},
                  {"source": "0", "target": "1", "metadata": {"name": {"containment": "contains"}}}]}}})",
                      "R.json");
    ASSERT_TEXT(outline(cluster, "/rack0"), "rack0(node1)");
}

TEST_ROWS(jgf_warns_of_other_subsystems, 3) {
    const char* const edges[] = {R"("subsystem": "power")", R"("name": {"power": "supplies_to"})",
                                 R"("subsystem": "containment")"};
    const Description read = parse_description(fmt::format(R"({{"graph": {{
        "nodes": [{{"id": "0", "metadata": {{"type": "rack"}}}}, {{"id": "1", "metadata": {{"type": "node"}}}}],
        "edges": [{{"source": "0", "target": "1"}},
                  {{"source": "0", "target": "1", "metadata": {{{}}}}}]}}}})",
                                                           edges[row]),
                                               "g.json");
    ASSERT_TEXT(fmt::format("{}", fmt::join(read.warnings, "; ")),
                row == 2 ? "" : "g.json: nothing of 'power' is used");
}

TEST(shorthand_jgf_gets_what_it_lacks_from_r_lite) {
    const std::string graph = jgf(
        {"'type': 'cluster'", "'type': 'rack'", "'type': 'node', 'name': 'a', 'rank': 0",
         "'type': 'node', 'name': 'b', 'rank': 1", "'type': 'socket'", "'type': 'core', 'id': 1"},
        {{0, 1}, {1, 2}, {1, 3}, {3, 4}, {4, 5}});
    const Description read =
        parse_description(fmt::format(R"({{"version": 1, "scheduling": {}, "execution": {{
            "nodelist": ["a,b,c"], "expiration": 1800000000.5,
            "R_lite": [{{"rank": "0-2", "children": {{"core": "0-1", "gpu": "3"}}}}]}}}})",
                                      graph),
                          "R");
    ASSERT_TEXT(
        outline(read.cluster, "/cluster0"),
        "cluster0(rack1(a(core0 core1 gpu3) b(socket4(core1) core0 gpu3)) c(core0 core1 gpu3))");
    ASSERT_CONTAINS(read.warnings.at(0), "the graph lacks c of R_lite");
    ck_assert_double_eq(read.expiration, 1800000000.5);
}

TEST(jgf_folds_like_nodes) {
    const std::string core = "'type': 'core', 'id': 0";
    const Cluster cluster =
        parse_cluster(jgf({"'type': 'cluster'", "'type': 'node'", core, "'type': 'node'", core},
                          {{0, 1}, {1, 2}, {0, 3}, {3, 4}}),
                      "g.json");
    ck_assert(cluster.layouts().size() == 2 && cluster.kinds().size() == 2);
}

std::string chain_of_groups(int length, bool types_differ) {
    std::vector<std::string> metadata;
    Edges edges;
    for (int id = 0; id < length; ++id) {
        metadata.push_back(fmt::format("'type': 't{}'", types_differ ? id : 0));
        edges.emplace_back(id, id + 1);
    }
    edges.pop_back();
    return jgf(metadata, edges);
}

std::string r_version_1(const std::string& execution) {
    return replaced("{'version': 1, 'execution': {" + execution + "}}", "'", "\"");
}

TEST(refuses_flux_files_and_names_the_place) {
    const std::string rack = "'type': 'rack'";
    const std::string node = "'type': 'node'";
    const std::string lite = "'R_lite': [{'rank': '0-1', 'children': {'core': '0'}}]";
    const std::pair<std::string, const char*> flux_refusals[] = {
        {jgf({}, {}), "bad: there are no vertices"},
        {jgf({rack, rack}, {}), "nothing contains 'rack0' or 'rack1'"},
        {jgf({rack, rack}, {{0, 1}, {1, 0}}), "there is no root"},
        {jgf({rack, rack, rack}, {{1, 2}, {2, 1}}), "the edges above 'rack1' form a cycle"},
        {jgf({rack, rack, node}, {{0, 1}, {0, 2}, {1, 2}}),
         "graph.edges[2]: 'node2' lies in both /rack0 and /rack0/rack1"},
        {jgf({rack}, {{0, 5}}), "graph.edges[0]: no vertex has the id '5'"},
        {jgf({node, rack, node}, {{0, 1}, {1, 2}}), "host /node0 contains another host"},
        {jgf({node, "'type': 'ssd'", rack}, {{0, 1}, {1, 2}}), "/node0/ssd1 is a pool"},
        {jgf({rack, node + ", 'rank': 4", node + ", 'rank': 4"}, {{0, 1}, {0, 2}}),
         "'node1' and 'node2' both have rank 4"},
        {jgf({node, rack, rack + ", 'id': 1", rack + ", 'id': 1"}, {{0, 1}, {1, 2}, {1, 3}}),
         "two vertices have the path /node0/rack1/rack1"},
        {jgf({rack, "'name': 'x'"}, {}), "graph.nodes[1]: a vertex needs a 'type'"},
        {jgf({rack, "'type': 'ssd', 'size': -4"}, {}), "graph.nodes[1].metadata.size: expected"},
        {jgf({"'type': 'ssd', 'size': 9007199254740992"}, {}), "2^63 bytes"},
        {jgf({"'type': 'ssd', 'size': null"}, {}), "metadata.size: expected"},
        {jgf({"'type': ['rack']"}, {}), "metadata.type: expected a single value"},
        {jgf({rack + ", 'status': 'ill'"}, {}), "'up' or 'down'"},
        {jgf({node + ", 'name': 'a,b'"}, {}), "host name 'a,b' may not contain ','"},
        {replaced(jgf({rack, rack}, {}), "\"1\"", "\"0\""), "an earlier vertex has the id '0'"},
        {"{\"graph\": {\"nodes\": [\n,", "line 2, column 1"},
        {"{\"graph\": " + std::string(100'000, '['), "nested more than"},
        {chain_of_groups(33, false), "more than 32 levels deep"},
        {chain_of_groups(65, true), "more than 64 types"},
        {r_version_1(lite), "nodelist"},
        {r_version_1(lite + ", 'nodelist': ['n[0-2]']"), "3 hosts for 2 ranks"},
        {r_version_1(lite + ", 'nodelist': ['n0']"), "R_lite[0].rank: names 2 ids"},
        {r_version_1(lite + ", 'nodelist': ['a,b'], 'properties': {'p': '7'}"), "has no rank 7"},
        {r_version_1("'R_lite': [{'rank': '0', 'children': {'core': '0-99999999'}}], "
                     "'nodelist': ['a']"),
         "children.core: names 100000000 ids"},
    };
    for (const auto& [text, message] : flux_refusals) {
        ASSERT_CONTAINS(refusal_of(text), message);
        ASSERT_TEXT(refusal_of(text).substr(0, 4), "bad:");
    }
}

TEST(r_gives_each_rank_its_host) {
    const Cluster cluster = parse_cluster(
        r_version_1("'R_lite': [{'rank': '2,9', 'children': {'core': '4-5', 'gpu': '1'}},"
                    "{'rank': '3', 'children': {'core': '0'}}], "
                    "'nodelist': ['z', 'a[1-2]'], 'properties': {'fast': '3,9'}"),
        "R.json");
    ASSERT_TEXT(outline(cluster, "/cluster0"),
                "cluster0(z(core4 core5 gpu1) a1(core0) a2(core4 core5 gpu1))");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/z"), "cores=2 gpus=1");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/a2"), "cores=2 fast gpus=1");
    ck_assert_int_eq(cluster.location(cluster.hosts()[2]).rank, 9);
}

TEST_UNLESS(reads_the_graphs_of_fluxion, lacks_shared()) {
    const Cluster tiny = read_cluster(shared_path("graphs/tiny.json"));
    ck_assert_int_eq(total_of(tiny, "core"), 72);
    ck_assert_int_eq(total_of(tiny, "gpu"), 4);
    ck_assert_int_eq(total_of(tiny, "memory"), 32 * gibibyte);

    const Cluster rabbit = read_cluster(shared_path("graphs/rabbit.json"));
    ck_assert_int_eq(total_of(rabbit, "node"), 19);
    ck_assert_uint_eq(rabbit.hosts().size(), 21);
    ASSERT_TEXT(outline(rabbit, "/hetchy/chassis0"),
                "chassis0(ssd0=793 GiB ssd1=793 GiB hetchy1001(core0 core1) "
                "hetchy1002(core0 core1) hetchy201(core0 core1))");
}

} // namespace
