#include "matcher/graph/json.hpp"
#include "matcher/text/error.hpp"
#include "plugin/config/configuration.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"

#include <fmt/format.h>

using namespace allot;
using namespace allot::test;

namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

plugin::Configuration read(const std::string& slurm_conf, const Files& others = {}) {
    const ScratchFolder folder;
    folder.write("slurm.conf", slurm_conf);
    for (const auto& [name, text] : others)
        folder.write(name, text);
    return plugin::read_configuration(folder.path());
}

std::string warnings_of(const plugin::Configuration& configuration) {
    return fmt::format("{}", fmt::join(configuration.warnings, "\n"));
}

struct Node {
    const char* settings;
    const char* gres_conf;
    const char* parts;
};

const Node nodes[] = {
    {"", "", "socket0(core0)"},
    {"CPUs=2 RealMemory=2k", "", "socket0(core0 memory0=1 GiB) socket1(core1 memory1=1 GiB)"},
    {"CPUs=4 CoresPerSocket=2 ThreadsPerCore=2", "", "socket0(core0 core1)"},
    {"Boards=2 SocketsPerBoard=1 TmpDisk=512", "", "socket0(core0) socket1(core1) ssd0=512 MiB"},
    {"RealMemory=3000 MemSpecLimit=2000", "", "socket0(core0 memory0=1000 MiB)"},
    {"Sockets=2 CoresPerSocket=3 CoreSpecCount=3", "", "socket0(core0 core1) socket1(core3)"},
    {"CoresPerSocket=3 ThreadsPerCore=2 CPUSpecList=0,3", "", "socket0(core2)"},
    {"Gres=gpu:2", "", "socket0(core0) gpu0 gpu1"},
    {"Gres=gpu", "Name=gpu File=/dev/nvidia[0-3]", "socket0(core0) gpu0"},
    {"Sockets=2 Gres=gpu:3",
     "Name=gpu File=/dev/nvidia[0-1] Cores=1\nName=gpu File=/dev/nvidia2 Cores=0-1",
     "socket0(core0) socket1(core1 gpu0 gpu1) gpu2"},
    {"Sockets=2 Gres=gpu:1", "NodeName=m Name=gpu Cores=0\nNodeName=m,n Name=gpu Cores=1",
     "socket0(core0) socket1(core1 gpu0)"},
    {"Gres=fpga:big:2,scratch:1K,ssd:1,nic:1,shard:8", "",
     "socket0(core0) nic0 fpga0=2 units scratch0=1024 units gres_ssd0=1 units"},
};

TEST_ROWS(reads_a_nodes_hardware, std::size(nodes)) {
    const auto read_in = read(fmt::format("NodeName=n {}", nodes[row].settings),
                              {{"gres.conf", nodes[row].gres_conf}});
    ASSERT_TEXT(outline(*read_in.cluster, "/cluster0/n"), fmt::format("n({})", nodes[row].parts));
}

TEST(gives_gpus_their_types_and_vendors) {
    const auto read_in =
        read("NodeName=n Gres=gpu:1,gpu:a100:1,lustre:no_consume:4 Features=ib,x86\nNodeName=m "
             "Gres=gpu:mi250:1",
             {{"gres.conf", "AutoDetect=rsmi\nNodeName=n Name=gpu Type=A100 "
                            "File=/dev/nvidia0\nNodeName=n Name=gpu Type=t4 File=/dev/nvidia1"}});
    ASSERT_TEXT(properties_at(*read_in.cluster, "/cluster0/n/gpu0"), "model=A100 vendor=nvidia");
    ASSERT_TEXT(properties_at(*read_in.cluster, "/cluster0/n/gpu1"), "model=t4 vendor=nvidia");
    ASSERT_TEXT(properties_at(*read_in.cluster, "/cluster0/m/gpu0"), "model=mi250 vendor=amd");
    ASSERT_CONTAINS(properties_at(*read_in.cluster, "/cluster0/n"), "gpus=2 ib lustre=4 x86");
}

const char* const spellings[] = {
    "clustername=C\nnodename=n[1-2] SOCKETS=2 realmemory=64 feature=a\n",
    "\xEF\xBB\xBF# site\r\n\r\nClusterName = c\r\n\tNodeName=n[1-2]\tSockets=2 \\\r\n "
    "RealMemory=64 \\ # more\r\n Features=\"a\"",
    "ClusterName=c\nNodeName=DEFAULT Sockets=2 RealMemory=1\nNodeName=default RealMemory=64 "
    "Features=a\nNodeName=n1\nNodeName=n2 Weight=3\nNodeName=DEFAULT Sockets=9",
    "ClusterName=c\ninclude %c.conf # the nodes\n",
    "INCLUDE all.conf",
    "ClusterName=c\ninclude /no/such/slurm/c.conf"};

TEST_ROWS(takes_files_as_people_write_them, std::size(spellings)) {
    const std::string plain = "NodeName=n[1-2] Sockets=2 RealMemory=64 Features=a\n";
    const Files included{{"c.conf", plain}, {"all.conf", "ClusterName=c\nInclude c.conf"}};
    ASSERT_TEXT(to_json(*read(spellings[row], included).cluster),
                to_json(*read("ClusterName=c\n" + plain).cluster));
}

TEST(makes_queues_of_partitions) {
    const auto read_in =
        read("NodeName=n[1-4]\nNodeName=g1 Features=big\nNodeSet=large Feature=big Nodes=n4\n"
             "PartitionName=DEFAULT MaxTime=1-12 AllowGroups=staff\n"
             "PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE DefaultTime=0:30\n"
             "PartitionName=big Nodes=large,n1 MaxNodes=2 PriorityTier=5 DefaultTime=9-0\n"
             "PartitionName=off Nodes=n1 State=DOWN\n");
    ck_assert_uint_eq(read_in.queues.size(), 2);
    const plugin::Queue& all = read_in.queues[0];
    ck_assert(all.is_default && all.nodes.always_holds() && all.priority == 1);
    ck_assert(all.max_seconds == 0 && all.default_seconds == 60);
    const plugin::Queue& big = read_in.queues[1];
    ASSERT_TEXT(to_text(big.nodes), to_text(parse_constraint("host:n[1,4],g1")));
    ck_assert(!big.is_default && big.max_nodes == 2 && big.priority == 5);
    ck_assert(big.max_seconds == 129600 && big.default_seconds == 129600);
    ASSERT_CONTAINS(warnings_of(read_in),
                    "slurm.conf:7: the partition off is left out, since it is not up");
    ASSERT_CONTAINS(warnings_of(read_in), "are not used: allowgroups");
}

struct Topology {
    const char* plugin;
    const char* text;
    const char* tree;
    const char* warning;
    const char* links = "";
    const char* file = "topology.conf";
};

constexpr const char* fat_tree =
    "SwitchName=top1 Switches=s[1-2]\nSwitchName=top2 Switches=s[1-2]\nSwitchName=s1 Nodes=n1 "
    "LinkSpeed=9\nSwitchName=s2 Nodes=n[1-2]";
const Topology topologies[] = {
    {"tree", fat_tree, "top1(s1(n1) s2(n2)) n3!", "",
     "n1-s1 n1-s2 n2-s2 s1-top1 s2-top1 s1-top2 s2-top2"},
    {"tree",
     "SwitchName=a Nodes=n1\nSwitchName=b Nodes=n1\nSwitchName=c Nodes=n2\n"
     "SwitchName=top Switches=b,c",
     "a(n1) top(c(n2)) n3!", "", "n1-a n1-b n2-c c-top b-top"},
    {"none",
     "- {topology: a, flat: true}\n- topology: b\n  cluster_default: true\n  tree:\n"
     "    switches:\n    - {switch: s, nodes: 'n[1-2]'}\n    - {switch: t1, children: s}\n"
     "    - {switch: t2, children: [s]}",
     "t1(s(n1 n2)) n3!", "", "n1-s n2-s s-t1 s-t2", "topology.yaml"},
    {"tree",
     "- {topology: a, block: {block_sizes: [2], blocks: [{block: b, nodes: n2}]}}\n"
     "- {topology: b, flat: true}",
     "n1 b(n2) n3!", "", "", "topology.yaml"},
    {"tree", "- {topology: a, flat: true}", "n1 n2 n3!", "", "", "topology.yaml"},
    {"tree", "- {topology: a, ring: {rings: []}}", "n1 n2 n3!", "is not a tree, a block or flat",
     "", "topology.yaml"},
    {"tree", "SwitchName=s Nodes=n[2-5]", "n1 s(n2 n3!)",
     "topology.conf:1: slurm.conf has no node n[4-5]", "n2-s n3-s"},
    {"block", "BlockName=b1 Nodes=n[1-3]\nBlockSizes=4", "b1(n1 n2 n3!)", ""},
    {"none", fat_tree, "n1 n2 n3!", "topology.conf: not read, since TopologyPlugin"}};

TEST_ROWS(puts_nodes_under_their_switches, std::size(topologies)) {
    const Topology& topology = topologies[row];
    const auto read_in =
        read(fmt::format(
                 "TopologyPlugin=topology/{}\nNodeName=n[1-3]\nDownNodes=n3 Reason=\"a \\#2 fan\"",
                 topology.plugin),
             {{topology.file, topology.text}});
    const std::string tree = outline(*read_in.cluster, "/cluster0");
    ASSERT_TEXT(replaced(replaced(tree, "(socket0(core0))", ""), "(socket0!(core0!))", ""),
                fmt::format("cluster0({})", topology.tree));
    ASSERT_CONTAINS(warnings_of(read_in), topology.warning);
    ck_assert_uint_eq(read_in.warnings.size(), *topology.warning == 0 ? 0 : 1);
    ASSERT_TEXT(links_of(*read_in.cluster), topology.links);
}

const struct {
    const char *first, *second, *links, *warning;
} gres_links[] = {{"Links=-1,2,1", "Links=2,-1,0", "0-1:x2 0-2:x1", ""},
                  {"Links=4,-1,1", "Link=-1,4,0", "0-1:x4 0-2:x1", ""},
                  {"Links=-1,0,0,6", "", "", ""},
                  {"Links=0,2,1", "Links=3,-1", "0-1:x3", "gres.conf:1: Links is not used"},
                  {"Links=-1,many", "", "", "gres.conf:1: Links is not used"}};

TEST_ROWS(reads_the_links_between_gpus, std::size(gres_links)) {
    const auto& [first, second, links, warning] = gres_links[row];
    const auto read_in =
        read("NodeName=n[1-2] Gres=gpu:3",
             {{"gres.conf",
               fmt::format("Name=gpu File=/dev/a {}\nName=gpu File=/dev/b {}", first, second)}});
    ASSERT_TEXT(gpu_links_of(*read_in.cluster), links);
    ASSERT_CONTAINS(warnings_of(read_in), warning);
    ck_assert_uint_eq(read_in.cluster->layouts().size(), 2);
}

struct Refusal {
    const char* lines; ///< after two good ones
    const char* message;
    const char* other_file = "unused";
    const char* other_text = "";
};

const Refusal refusals[] = {
    {"NodeName=m RealMemroy=4",
     "slurm.conf:3: unknown key 'realmemroy'; did you mean 'realmemory'"},
    {"NodeName=m \\\n RealMemory=4G", "slurm.conf:3: realmemory: expected a whole number"},
    {"NodeName=m \\\n CPUs=1\n RealMemory=4",
     "slurm.conf:5: a node's line must begin with NodeName"},
    {"NodeName=m \\\nNodeName=k", "slurm.conf:3: 'nodename' is given twice"},
    {"NodeNmae=m CPUs=4", "slurm.conf:3: a node's line must begin with NodeName"},
    {"NodeName=m Features=a, b", "slurm.conf:3: expected KEY=VALUE, not 'b'"},
    {"NodeName=m Reason=\"fan", "slurm.conf:3: a quotation mark is not closed"},
    {"NodeName=m State=sleepy", "slurm.conf:3: unknown state 'sleepy'"},
    {"NodeName=m[1-", "slurm.conf:3: the host list"},
    {"NodeName=m\u00a0CPUs=2", "slurm.conf:3: the line has a no-break space"},
    {"NodeName=m Features= CPUs=2", "slurm.conf:3: 'features' has no value"},
    {"NodeName=n2", "slurm.conf:3: an earlier line has the node 'n2'"},
    {"NodeName=m Gres=gpu:a:b:1", "slurm.conf:3: gres: expected NAME[:TYPE]:COUNT"},
    {"NodeName=m Gres=gpu:9G", "slurm.conf:3: gres: that makes more than"},
    {"NodeName=m Sockets=60000 CoresPerSocket=60000", "slurm.conf:3: that makes more than"},
    {"PartitionName=p Nodes=n9", "slurm.conf:3: no NodeName or NodeSet line has 'n9'"},
    {"PartitionName=p Nodes=n1 MaxTime=soon", "slurm.conf:3: maxtime: expected a time"},
    {"PartitionName=p Nodes=n1 Default=maybe", "slurm.conf:3: default: expected YES or NO"},
    {"PartitonName=p Nodes=n1", "slurm.conf:3: a partition's line must begin"},
    {"Include absent.conf", "absent.conf: No such file"},
    {"Include /no/such/absent.conf", " /no/such/absent.conf: No such file"},
    {"Include slurm.conf", "include each other without end"},
    {"Include more.conf", "more.conf:2: expected KEY=VALUE", "more.conf", "\noops"},
    {"", "gres.conf:1: unknown key 'typ'", "gres.conf", "Name=gpu Typ=a"},
    {"", "topology.conf:1: no switch is named 'b'", "topology.conf", "SwitchName=a Switches=b"},
    {"", "topology.conf:1: the switches form a cycle", "topology.conf",
     "SwitchName=a Switches=a Nodes=n1"},
    {"", "topology.yaml: switch 'a': no switch is named 'b'", "topology.yaml",
     "- tree: {switches: [{switch: a, children: b}]}"},
    {"", "did you mean 'children'", "topology.yaml",
     "- tree: {switches: [{switch: a, childern: b}]}"},
    {"", "'switches' is missing", "topology.yaml", "- tree: {}"},
    {"", "it lists no topology", "topology.yaml", "[]"},
};

TEST_ROWS(refuses_and_names_the_line, std::size(refusals)) {
    const Refusal& refusal = refusals[row];
    try {
        read(std::string("TopologyPlugin=topology/tree\nNodeName=n[1-2]\n") + refusal.lines,
             {{refusal.other_file, refusal.other_text}});
        ck_abort_msg("it was accepted");
    } catch (const InputError& error) {
        ASSERT_CONTAINS(error.what(), refusal.message);
    }
}

TEST(like_nodes_share_their_parts) {
    const auto read_in = read("NodeName=n[1-5000] Sockets=2 CoresPerSocket=64 Gres=gpu:4",
                              {{"gres.conf", "NodeName=n[1-10] Name=gpu Type=old Count=4"}});
    ck_assert_uint_eq(read_in.cluster->layouts().size(), 3);
}

} // namespace
