#include "matcher/graph/json.hpp"
#include "matcher/read/read.hpp"
#include "matcher/text/error.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"

using namespace allot;
using namespace allot::test;

namespace {

Cluster cluster_of(const std::string& body) {
    return parse_cluster("version: 1\nname: c\n" + body, "c.yaml");
}

struct Shape {
    const char* body;
    const char* outline;
};

const Shape shapes[] = {
    {"nodes: {hosts: 'a2n1,a3n1,a2n2', cores: 0}", "c(a2n1(socket0) a3n1(socket0) a2n2(socket0))"},
    {"nodes: {hosts: n, cores: 4, sockets: 2, gpus: 3, memory: 1.5 TB}",
     "c(n(socket0(core0 core1 memory0=768 GiB gpu0 gpu1) socket1(core2 core3 memory1=768 GiB "
     "gpu2)))"},
    {"nodes: {hosts: n, cores: '2', numa: 2, memory: 8, gpus: 1}",
     "c(n(socket0(numa0(core0 memory0=4 GiB gpu0) numa1(core1 memory1=4 GiB))))"},
    {"nodes: {hosts: n, synthetic: 'package:1 numa:2(memory=2147483648) core:1 pu:2', gpus: 2}",
     "c(n(socket0(numa0(core0 memory0=2 GiB gpu0) numa1(core1 memory1=2 GiB gpu1))))"},
    {"nodes: {hosts: n, cores: 1, ssd: [1 TB, {size: 2, count: 2}], devices: {type: fpga, count: "
     "2},"
     " nics: [{fabric: ib, bandwidth: 2.5 Gb/s}, {fabric: eth}]}",
     "c(n(socket0(core0) nic0(bandwidth=2500 Mb/s) nic1 fpga0 fpga1 ssd0=1 TiB ssd1=2 GiB ssd2=2 "
     "GiB))"},
    {"nodes: {hosts: n, cores: 2, sockets: 2, gpus: 2, nics: {fabric: ib},"
     " parts: [{names: 'socket1,gpu0', down: yes}, {names: nic0, bandwidth: 100}]}",
     "c(n(socket0(core0 gpu0!) socket1!(core1! gpu1!) nic0(bandwidth=100 Mb/s)))"},
    {"racks: {count: 2, rabbits: {ssd: 1 TB}, nodes: [{hosts: 'a[0-1]', cores: 0}, "
     "{hosts: 'b[0-1]', cores: 0}]}",
     "c(rack0(rabbit0(ssd0=1 TiB) a0(socket0) b0(socket0)) "
     "rack1(rabbit0(ssd0=1 TiB) a1(socket0) b1(socket0)))"},
    {"groups: {type: row, names: 'east,west', racks: {nodes: {hosts: 'n[1-3]', each: 2, cores: "
     "0}}}",
     "c(east(rack0(n1(socket0) n2(socket0))) west(rack1(n3(socket0))))"},
    {"racks: {count: 2, rabbits: {names: 'r[8-9]'}, nodes: {hosts: 'n[0-1]', cores: 0}}\n"
     "down: [rack1, r8]",
     "c(rack0(r8! n0(socket0)) rack1!(r9! n1!(socket0!)))"},
    {"ssd: 1 PB\npools: [{type: license, size: 40, unit: seats}, {type: cache, size: 2, unit: "
     "MB}]\n"
     "nodes: {hosts: n, cores: 0}",
     "c(ssd0=1 PiB license0=40 seats cache0=2 MiB n(socket0))"},
};

TEST_ROWS(builds_the_tree_described, std::size(shapes)) {
    ASSERT_TEXT(outline(cluster_of(shapes[row].body), "/c"), shapes[row].outline);
}

constexpr const char* site = R"(
ssd: {size: 1 PB, medium: HDD}
properties: {site: lab}
hardware:
  fat:
    cores: 2
    threads: 2
    gpus: {count: 2, vendor: NVIDIA, model: A100 (80 GB)}
    ssd: 1 TB
    properties: [fat, owner=all]
racks:
  - names: rack[0-1]
    properties: {cooling: water, old: false, new: }
    rabbits: {ssd: 4 TB}
    nodes:
      - {hosts: "n[0-3]", hardware: fat, properties: [owner = physics, cores=1]}
      - {hosts: "s[0-1]", type: storage_node, cores: 1, ssd: 8 TB}
queues:
  any:
  big: {requires: gpus=2, max_nodes: 2, max_cores: 3, max_gpus: 4, max_time: 2h, default: true,
        default_time: 90}
)";

const Shape properties[] = {
    {"/c", "site=lab"},
    {"/c/ssd0", "medium=hdd reach=cluster"},
    {"/c/rack1", "cooling=water new"},
    {"/c/rack1/rabbit0/ssd0", "medium=ssd reach=rack"},
    {"/c/rack1/s1", "cores=1 gpus=0"},
    {"/c/rack1/s1/ssd0", "medium=ssd reach=rack"},
    {"/c/rack1/n3", "cores=1 fat gpu_model=A100-80-GB gpu_vendor=nvidia gpus=2 owner=physics"},
    {"/c/rack1/n3/ssd0", "medium=ssd reach=node"},
    {"/c/rack1/n3/socket0/gpu1", "model=A100-80-GB vendor=nvidia"},
};

TEST_ROWS(gives_properties, std::size(properties)) {
    ASSERT_TEXT(properties_at(cluster_of(site), properties[row].body), properties[row].outline);
}

TEST(numbers_hosts_and_threads) {
    const Cluster cluster = cluster_of(site);
    std::string hosts;
    for (const LocationId host : cluster.hosts())
        hosts +=
            cluster.location(host).name + ":" + std::to_string(cluster.location(host).rank) + " ";
    ASSERT_TEXT(hosts, "n0:0 n1:1 s0:2 n2:3 n3:4 s1:5 ");
    ASSERT_TEXT(part_at(cluster, "/c/rack0/n1/socket0/core1").cpuset.text(), "2-3");
    ASSERT_TEXT(part_at(cluster, "/c/rack0/n1/socket0/core1/hwthread3").cpuset.text(), "3");
}

const std::pair<const char*, const char*> placed_nics[] = {
    {"in: numa", "socket0(numa0(nic0) numa1(nic1)) socket1(numa2(nic2) numa3(nic3))"},
    {"in: socket, count: 4", "socket0(numa0 numa1 nic0 nic1) socket1(numa2 numa3 nic2 nic3)"},
    {"in: 'numa[1,3]'", "socket0(numa0 numa1(nic0)) socket1(numa2 numa3(nic1))"},
    {"count: 1", "socket0(numa0 numa1) socket1(numa2 numa3) nic0"}};

TEST_ROWS(places_nics, std::size(placed_nics)) {
    const Cluster cluster = cluster_of(
        std::string("nodes: {hosts: n, sockets: 2, numa: 2, cores: 0, nics: {fabric: a, ") +
        placed_nics[row].first + "}}");
    ASSERT_TEXT(outline(cluster, "/c/n"), std::string("n(") + placed_nics[row].second + ")");
}

TEST(reads_a_file_saved_on_windows) {
    const std::string text = "\xEF\xBB\xBFversion: 1\r\nname: c\r\n" + replaced(site, "\n", "\r\n");
    ASSERT_TEXT(to_json(parse_cluster(text, "c.yaml")), to_json(cluster_of(site)));
}

TEST(reads_json_like_yaml) {
    const char* json = R"({"version": 1, "name": "c", "nodes": [{"hosts": "n[0-1]", "cores": 2}]})";
    ASSERT_TEXT(to_json(parse_cluster(json, "c.json")),
                to_json(cluster_of("nodes: {hosts: 'n[0-1]', cores: 2}")));
}

TEST(folds_like_racks_and_nodes) {
    const Cluster cluster = cluster_of("racks: {names: 'r[0-624]', rabbits: {ssd: 1 TB}, nodes: "
                                       "{hosts: 'n[0-9999]', cores: 96, threads: 2}}\ndown: n17");
    ck_assert_uint_eq(cluster.layouts().size(), 3);
    ck_assert_uint_eq(cluster.kinds().size(), 5);
    ck_assert_int_eq(total_of(cluster, "hwthread"), 1'920'000);
    ASSERT_TEXT(cluster.path({cluster.hosts().back()}), "/c/r624/n9999");
    for (KindId id = 0; id < cluster.kinds().size(); ++id)
        for (const KindId child : cluster.kinds()[id].children)
            ck_assert_uint_lt(child, id);
}

TEST(finds_every_path_and_no_other) {
    const Cluster cluster =
        cluster_of("racks: {count: 2, ssd: 1, groups: {type: shelf, names: 'a,b,a,b', "
                   "nodes: {hosts: 'n[0-2],a', cores: 2}}}");
    for (LocationId id = 0; id < cluster.locations().size(); ++id)
        for (PartId part = 0; part < cluster.layout_of(id).parts.size(); ++part)
            ck_assert((cluster.find_path(cluster.path({id, part})) == Vertex{id, part}));
    for (const char* path :
         {"", "/", "c", "/d", "/c/", "/c/n0", "/c/rack1/a/n0", "/c/rack0/ssd0/a"})
        ck_assert_msg(!cluster.find_path(path), "found %s", path);
    ck_assert(cluster.find_location("a") == cluster.hosts().back());
}

TEST(survives_the_trip_between_processes) {
    const Cluster cluster = cluster_of(std::string(site).append("down: n2"));
    const std::string json = to_json(cluster);
    const Cluster copy = parse_cluster(json, "the parent");
    ck_assert(copy.layouts() == cluster.layouts() && copy.kinds() == cluster.kinds());
    ASSERT_TEXT(outline(copy, "/c"), outline(cluster, "/c"));

    for (const std::string& bad : {replaced(json, "\"layout\":1", "\"layout\":99"), json.substr(9)})
        try {
            cluster_from_json(bad);
            ck_abort_msg("it was accepted");
        } catch (const InputError& error) {
            ASSERT_CONTAINS(error.what(), "the folded cluster");
        }
}

struct Refusal {
    const char* body;
    const char* message;
};

const Refusal refusals[] = {
    {"", "the cluster has no 'nodes'"},
    {"rakcs: []", "did you mean 'racks'"},
    {"nodes:\n- hosts: n\n  cores: 1\n  gpu: 4", "bad:5: nodes[0].gpu"},
    {"nodes: {hosts: n, cores: 1, ssd: {size: 1, medum: x}}", "did you mean 'medium'"},
    {"nodes: {hosts: n, cores: 1, nics: {fabric: a, in: numa}}", "no socket or NUMA domain 'numa'"},
    {"nodes: {hosts: n}", "exactly one of 'cores', 'xml' and 'synthetic'"},
    {"nodes: {hosts: n, synthetic: 'pu:1', memory: 4}", "nodes.memory: goes only with 'cores'"},
    {"nodes: {hosts: n, synthetic: 'bogus'}", "is no synthetic topology"},
    {"nodes: {hosts: n, synthetic: 'pack:9999 core:9999 pu:9999'}", "at most 4096 threads"},
    {"nodes: {hosts: n, xml: absent.xml}", "nodes.xml: absent.xml"},
    {"nodes: {hosts: n, cores: 7, sockets: 2}", "7 cores do not divide evenly among 2 sockets"},
    {"nodes: {hosts: n, cores: 60000, threads: 60000}", "more than 60000 parts"},
    {"nodes: {hosts: n, cores: -1}", "nodes.cores"},
    {"nodes: {hosts: n, cores: 1, memory: 4 parsecs}", "nodes.memory"},
    {"nodes: {hosts: n, cores: 1, nics: {fabric: a, bandwidth: 25 GB/s}}", "bits per second"},
    {"nodes: {hosts: n, cores: 1, parts: {names: gpu0, down: true}}", "has no part 'gpu0'"},
    {"nodes: {hosts: n, cores: 1, properties: ['a|b']}", "may not contain '|'"},
    {"nodes: {hosts: n, cores: 1, type: rack}", "expected 'node' or 'storage_node'"},
    {"nodes: {hosts: n, cores: 1, devices: {type: slot}}", "belongs to jobspecs"},
    {"hardware: {lean: {cores: 1}}\nnodes: {hosts: n, hardware: laen}", "did you mean 'lean'"},
    {"hardware: {a: {cores: 1}}\nnodes: {hosts: n, hardware: a, gpus: 1}",
     "nodes.gpus: cannot go with 'hardware'"},
    {"nodes: {hosts: 'n,n', cores: 1}", "two vertices have the path /cluster0/n"},
    {"racks: {count: 2, nodes: {hosts: 'n,n', cores: 1}}", "two hosts are named 'n'"},
    {"racks: {count: 2, nodes: {hosts: 'n[1-3]', cores: 1}}", "3 names do not divide evenly"},
    {"racks: {count: 2, nodes: {hosts: 'n[1-3]', each: 1, cores: 1}}", "cannot take 3 names"},
    {"racks: {count: 2, names: 'a,b'}", "either 'count', or 'names'"},
    {"racks: {count: 2000, racks: {count: 2000}}", "more than 1000000 groups"},
    {"groups: {type: node}", "hosts belong under 'nodes'"},
    {"name: \"\\e[2J\"\nnodes: {hosts: n, cores: 1}", "control character"},
    {"nodes: {hosts: n, cores: 1}\ndown: m", "no node or group is named 'm'"},
    {"nodes: {hosts: 'n[0-9999]', cores: 1, ssd: 4096 TB}", "ssd pools add up to 2^63"},
    {"nodes: {hosts: 'n[0-9999]', cores: 29000}", "more than 500000000 vertices"},
    {"nodes: {hosts: n, cores: 1}\npools: {type: core, size: 1}", "an earlier core is a pool"},
};

TEST_ROWS(refuses_and_names_the_place, std::size(refusals)) {
    const std::string message = refusal_of(std::string("version: 1\n") + refusals[row].body);
    ASSERT_CONTAINS(message, refusals[row].message);
    ASSERT_TEXT(message.substr(0, 4), "bad:");
}

TEST(needs_a_version_that_it_knows) {
    ASSERT_CONTAINS(refusal_of("nodes: {hosts: n, cores: 1}"), "version");
    ASSERT_CONTAINS(refusal_of("version: 2\nfuture: 1"), "reads only version 1");
    ASSERT_CONTAINS(refusal_of(""), "expected a cluster file");
}

} // namespace
