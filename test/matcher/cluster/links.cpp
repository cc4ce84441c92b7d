// Links and feeds from the cluster file and from JGF.

#include "matcher/graph/edit.hpp"
#include "matcher/graph/json.hpp"
#include "matcher/read/gather.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/words.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"

#include <fmt/format.h>

using namespace allot;
using namespace allot::test;

namespace {

std::string with_gpu_links(std::string_view links, int gpus = 4) {
    return fmt::format("version: 1\nhardware: {{a: {{cores: 1, gpus: {}, gpu_links: {}}}}}\n"
                       "nodes: [{{hosts: 'n[0-1]', hardware: a}}]",
                       gpus, links);
}

const std::pair<const char*, const char*> listed_gpu_links[] = {
    {"{between: 0-2, bandwidth: 400 Gb/s}", "0-1:400 0-2:400 1-2:400"},
    {"[{between: '0,3', bandwidth: 50 GB/s}, {between: [1, 2], bandwidth: 25GBps}]",
     "0-3:400 1-2:200"},
    {"[{between: 0-1, bandwidth: 8 gb/s}, {between: 2-3, bandwidth: 8 GBit/s}]", "0-1:8 2-3:8"},
    {"[{between: 0-1, switch: true, bandwidth: 9000}, {between: 2-3, switch: yes}]",
     "S-2:x1 S-3:x1 S-0:9 S-1:9"},
    {"{between: 0-3}, only: {gpus: '1,3'}", "1-3:x1"}};

TEST_ROWS(a_file_links_gpus, std::size(listed_gpu_links)) {
    const Cluster cluster = parse_cluster(with_gpu_links(listed_gpu_links[row].first), "c.yaml");
    ASSERT_TEXT(gpu_links_of(cluster), listed_gpu_links[row].second);
    ck_assert(cluster.location(1).kind == cluster.location(2).kind);
}

constexpr const char* two_leaves = "version: 1\ngroups: {type: switch, names: 'leaf[0-1]', nodes: "
                                   "{hosts: 'n[0-3]', cores: 1}}\n";

const std::pair<const char*, const char*> listed_links[] = {
    {"links: {switch: 'spine[0-1]', to: 'leaf[0-1]', bandwidth: 400 Gb/s}",
     "n0-leaf0 n1-leaf0 n2-leaf1 n3-leaf1 leaf0-spine0:400 leaf0-spine1:400 leaf1-spine0:400 "
     "leaf1-spine1:400"},
    {"links: [{switch: top, to: rail}, {switch: rail, to: [N3.example]},"
     " {switch: leaf0, to: n0, bandwidth: 100 Gbps}]",
     "n0-leaf0:100 n1-leaf0 n2-leaf1 n3-leaf1 n3-rail rail-top"},
    {"links: {switch: 'leaf[0-1]', to: 'leaf[0-1]'}",
     "n0-leaf0 n1-leaf0 n2-leaf1 n3-leaf1 leaf0-leaf1"},
    {"pools: [{type: power, size: 9, unit: W, count: 2, feeds: 'n[0,2,1,3]'},"
     " {type: fs, size: 1, count: 2, each: 2, feeds: 'N0,n[1-2]'}, {type: free, size: 1}]",
     "n0-leaf0 n1-leaf0 n2-leaf1 n3-leaf1 power0>n[0,2] power1>n[1,3] fs0>n[0-1] fs1>n2"}};

TEST_ROWS(a_file_links_switches_and_feeds_hosts, std::size(listed_links)) {
    const Cluster cluster = parse_cluster(std::string(two_leaves) + listed_links[row].first, "c");
    ASSERT_TEXT(links_of(cluster_from_json(to_json(cluster))), listed_links[row].second);
}

TEST(refuses_bad_links) {
    const std::string leaves = two_leaves;
    const std::string power = leaves + "pools: [{type: power, size: 9, unit: W, ";
    std::string many_links = "[";
    for (int link = 0; link < 3; ++link)
        many_links += "{between: 0-63}, ";
    const std::pair<std::string, const char*> bad_links[] = {
        {with_gpu_links("{between: 2-9000000000}"), "gpu_links.between: the node has no GPU 4"},
        {with_gpu_links("{between: 2}"), "name at least two GPUs"},
        {with_gpu_links("{bandwidth: 2}"), "'between' is missing"},
        {with_gpu_links("{between: 0-1, bandwidth: 2 GB}"), "such as '50 GB/s' or '400 Gb/s'"},
        {with_gpu_links("{between: 0-1, swich: true}"), "did you mean 'switch'"},
        {with_gpu_links("{between: 0-1}", 65), "at most 64 GPUs"},
        {with_gpu_links(many_links + "]", 64), "gpu_links[2]: that makes more than 4096 links"},
        {leaves + "links: {switch: s, to: laef1}",
         "bad:3: links.to: no host or switch is named 'laef1'; did you mean 'leaf1'"},
        {leaves + "links: {switch: n1, to: leaf1}", "'n1' is a host, and no switch"},
        {leaves + "links: {switch: s}", "'to' is missing"},
        {leaves + "links: {switch: s, to: []}", "its list of names is empty"},
        {leaves + "links: {switch: a/b, to: n0}", "may not contain '/'"},
        {leaves + "links: {switch: s, to: n0, bandwidth: 25 GB/s}", "bits per second"},
        {leaves + "links: {switch: 's[0-9999]', to: 's[0-9999]'}", "more than 2000000 links"},
        {power + "feeds: n9}]", "no host is named 'n9'"},
        {power + "feeds: 'n[0-2]', count: 2}]", "3 names do not divide evenly among 2 pools"},
        {power + "feeds: 'n0,n0', count: 2}]", "bad: power0 and power1 both feed n0"},
        {power + "feeds: n0}, {type: power, size: 1, unit: W}]", "so 'power1' must too"},
        {power + "each: 2}]", "goes only with 'feeds'"},
        {"version: 1\nnodes: {hosts: n, cores: 1, pools: {type: a, size: 1, feeds: n}}",
         "only a pool at the top level may feed hosts"}};
    for (const auto& [text, message] : bad_links)
        ASSERT_CONTAINS(refusal_of(text), message);
}

TEST(a_gathered_file_has_the_switches_above_its_hosts) {
    const std::vector<NetworkLink> network{{"a", "s1", true}, {"b", "s2", true}, {"c", "s3", true},
                                           {"s1", "top"},     {"s2", "top"},     {"s3", "top"}};
    const std::string xml = synthetic_xml("pu:1");
    const std::vector<HostTopology> hosts{{"a", xml}, {"c", xml}, {"d", xml}};
    ASSERT_TEXT(links_of(parse_cluster(cluster_file_of(hosts, 0, network), "gathered")),
                "a-s1 c-s3 s1-top s3-top");
}

TEST(joining_hosts_bring_the_links_that_their_tree_implied) {
    const Cluster parent =
        parse_cluster(std::string(two_leaves) + "links: {switch: top, to: 'leaf[0-1]'}", "c");
    const Cluster own = parse_cluster("version: 1\nnodes: {hosts: m, cores: 1}", "own");
    ASSERT_TEXT(links_of(with_hosts(own, parent, std::array{parent.hosts()[3]})),
                "n3-leaf1 leaf0-top leaf1-top");
}

/// Two racks of two nodes with a NIC each, and more. A vertex is "id:type" with ":size" for a pool,
/// and has `paths` that leave it outside the tree if it ends in "!". An edge is "from>to" with
/// ":subsystem" or ":subsystem:relation".
std::string racks_and(const std::string& vertices, const std::string& edges) {
    std::vector<std::string> nodes;
    const std::string all_vertices = vertices + " c:cluster r0:rack r1:rack n0:node n1:node "
                                                "n2:node n3:node i0:nic i1:nic i2:nic i3:nic";
    for (std::string_view vertex : split(all_vertices, ' ')) {
        const bool is_outside = vertex.ends_with('!');
        vertex.remove_suffix(is_outside ? 1 : 0);
        const std::string_view id = take_until(vertex, ':');
        const std::string_view type = take_until(vertex, ':');
        nodes.push_back(
            fmt::format("{{'id': '{}', 'metadata': {{'name': '{}', 'type': '{}', 'size': {}{}}}}}",
                        id, id.substr(0, id.find('_')), type, vertex.empty() ? "1" : vertex,
                        is_outside ? ", 'paths': {'other': '/x'}" : ""));
    }
    std::vector<std::string> links;
    const std::string all_edges =
        edges + " c>r0 c>r1 r0>n0 r0>n1 r1>n2 r1>n3 n0>i0 n1>i1 n2>i2 n3>i3";
    for (std::string_view edge : split(all_edges, ' ')) {
        const std::string_view from = take_until(edge, '>');
        const std::string_view to = take_until(edge, ':');
        const std::string_view subsystem = take_until(edge, ':');
        links.push_back(
            fmt::format("{{'source': '{}', 'target': '{}', 'metadata': {{{}}}}}", from, to,
                        subsystem.empty() ? ""
                        : edge.empty()    ? fmt::format("'subsystem': '{}'", subsystem)
                                       : fmt::format("'name': {{'{}': '{}'}}", subsystem, edge)));
    }
    return replaced(fmt::format("{{'graph': {{'nodes': [{}], 'edges': [{}]}}}}",
                                fmt::join(nodes, ","), fmt::join(links, ",")),
                    "'", "\"");
}

const struct {
    const char *vertices, *edges, *links, *root_parts, *warning;
} subsystems[] = {
    {"e0:edgeswitch e1:edgeswitch top:coreswitch!",
     "r0>e0 r1>e1 top>e0:other top>e1:other e0>top:other:connected_up e0>i0:other i0>n0:other "
     "n2>e1:other",
     "n0-e0 n2-e1 e0-top e1-top", "", ""},
    {"s_a:switch s_b:switch card:nic!", "s_a>n0:other s_b>card:other n3>card:other s_a>s_b:other",
     "n0-s@s_a n3-s@s_b s@s_b-s@s_a", "", ""},
    {"p0:power:9! p1:power:8 pdu:pdu!",
     "p0>pdu:other pdu>n0:other pdu>n2:other p1>n1:other:supplies_to n3>p1:other:draws_from",
     "p0>n[0,2] p1>n1", "p0=9 units p1=8 units ", ""},
    {"a:pdu! b:pdu! p_1:power:9! p_2:power:9! p_3:power:5!",
     "a>p_1:other a>p_2:other b>p_3:other a>n0:other a>n3:other b>n1:other",
     "power0>n[0,3] power1>n1", "power0=18 units power1=5 units ", ""},
    {"p0:pdu:9 p1:pdu:9", "r0>p0 r1>p1 p0>n0:other p0>n2:other p1>n1:other", "p0>n[0,2] p1>n1",
     "p0=9 units p1=9 units ", ""},
    {"p0:pdu:9", "r0>p0 p0>n0:other p0>n1:other", "", "", ""},
    {"p0:power:9! p1:power:9! f0:fs:4!", "p0>p1:other p1>n0:other f0>n1:other", "f0>n1",
     "f0=4 units ", "the 'power' pools feed no hosts, since several of them reach n0"},
    {"p0:power:9! p1:power:9", "r0>p1 p0>n0:other", "", "", "others of that type have no edges"},
    {"a/b:switch!", "a/b>n0:other", "", "", "only containment is used, since name 'a/b'"},
    {"s:switch!", "s>n0:other s>lost:other", "n0-s", "", "no vertex has the id 'lost'"}};

TEST_ROWS(jgf_makes_links_and_feeds_of_other_subsystems, std::size(subsystems)) {
    const auto& [vertices, edges, links, root_parts, warning] = subsystems[row];
    const Description read = parse_description(racks_and(vertices, edges), "g.json");
    ASSERT_TEXT(links_of(read.cluster), links);
    ASSERT_CONTAINS(outline(read.cluster, "/c"), fmt::format("c({}r0(", root_parts));
    const std::string warnings = fmt::format("{}", fmt::join(read.warnings, "\n"));
    ASSERT_CONTAINS(warnings, warning);
    ck_assert_msg(warnings.empty() == (*warning == 0), "%s", warnings.c_str());
}

} // namespace
