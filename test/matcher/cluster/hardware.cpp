#include "matcher/read/gather.hpp"
#include "matcher/read/read.hpp"
#include "matcher/search/matcher.hpp"
#include "matcher/text/error.hpp"
#include "matcher/write/host_resources.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

#include <sched.h>

using namespace allot;
using namespace allot::test;

namespace {

constexpr const char* host = "/cluster0/h";

/// A card that has each of `names`.
std::string gpu(int bus, std::initializer_list<std::string_view> names,
                std::string_view vendor = "NVIDIA Corporation") {
    std::string devices;
    for (const std::string_view name : names)
        devices += os_device(name, 5, info("GPUVendor", vendor) + info("GPUModel", "Big (TM) 9"));
    return card(bus, "0302", devices);
}

/// "cores 0-1 cpuset 0,4 gpus 3" for a grant on one host, or else "impossible".
std::string answer(Cluster built, const std::string& resources) {
    const auto cluster = std::make_shared<const Cluster>(std::move(built));
    const Outcome outcome =
        Matcher(cluster).match_empty(parse_jobspec("resources: [" + resources + "]", "job"));
    if (outcome.verdict != Verdict::granted)
        return outcome.verdict == Verdict::impossible ? "impossible" : outcome.reason;
    std::vector<Hold> holds = holds_of(*cluster, outcome.placement);
    std::erase_if(holds, [&](const Hold& hold) { return !cluster->is_host(hold.location); });
    const HostResources held = PartCounter(*cluster, Cpusets::gather).count(holds);
    return fmt::format("cores {} cpuset {}{}{}", held.cores.text(), held.cpuset.text(),
                       held.gpus.empty() ? "" : " gpus " + held.gpus.text(),
                       held.memory == 0 ? "" : " memory " + format_bytes(held.memory));
}

std::string slot_of(int cores, int gpus) {
    return fmt::format("{{type: slot, count: 1, with: [{{type: core, count: {}}}, "
                       "{{type: gpu, count: {}}}]}}",
                       cores, gpus);
}

Cluster from_xml(const std::string& xml) {
    return parse_cluster(xml, "h.xml");
}

/// Sets an attribute that the root has.
std::string with_root(std::string xml, const std::string& attribute, std::string_view value) {
    const std::size_t at = xml.find(attribute + "=\"") + attribute.size() + 2;
    return xml.replace(at, xml.find('"', at) - at, value);
}

TEST(counts_a_gpu_once_however_many_runtimes_see_it) {
    const Cluster cluster =
        from_xml(synthetic_xml("numa:1 core:1 pu:1", {gpu(1, {"cuda0", "opencl0d0", "nvml0"}) +
                                                      gpu(2, {"opencl0d1", "nvml1", "cuda1"}) +
                                                      card(3, "0300", os_device("card0", 1))}));
    ASSERT_TEXT(properties_at(cluster, host),
                "cores=1 gpu_model=Big-9 gpu_vendor=nvidia gpus=2 memory=1GiB");
    ASSERT_TEXT(answer(cluster, slot_of(1, 2)), "cores 0 cpuset 0 gpus 0-1");
    ASSERT_TEXT(answer(cluster, slot_of(1, 3)), "impossible");
}

TEST(keeps_partitions_and_vendors_apart) {
    const Cluster cluster = from_xml(synthetic_xml(
        "numa:1 core:1 pu:1",
        {gpu(1, {"rsmi0", "rsmi1", "opencl0d0", "opencl0d1"}, "Advanced Micro Devices") +
         gpu(2, {"opencl1d0"}, "Intel(R) Corporation")}));
    ASSERT_TEXT(outline(cluster, host), "h(numa0(core0 memory0=1 GiB gpu0 gpu1 gpu2))");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/numa0/gpu1"), "model=Big-9 vendor=amd");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/numa0/gpu2"),
                "index=0 model=Big-9 vendor=intel");
}

TEST(gives_the_visible_gpu_its_physical_number) {
    const std::string xml =
        synthetic_xml("numa:1 core:1 pu:1", {gpu(1, {"nvml0"}) + gpu(2, {"cuda0", "nvml1"})});
    ASSERT_TEXT(answer(from_xml(xml), slot_of(1, 1)), "cores 0 cpuset 0 gpus 1");
    ASSERT_TEXT(answer(from_xml(xml), slot_of(1, 2)), "impossible");
}

TEST(pairs_cores_with_the_gpus_of_their_domain) {
    const Cluster cluster = from_xml(
        synthetic_xml("package:1 numa:2 core:2 pu:1", {gpu(1, {"rsmi5"}) + gpu(2, {"rsmi4"}),
                                                       gpu(3, {"rsmi0"}) + gpu(4, {"rsmi1"})}));
    ASSERT_TEXT(outline(cluster, host), "h(socket0(numa0(core0 core1 memory0=1 GiB gpu4 gpu5) "
                                        "numa1(core2 core3 memory1=1 GiB gpu0 gpu1)))");
    ASSERT_TEXT(answer(cluster, "{type: slot, count: 1, with: [{type: core, count: 2, id: '0-1'}, "
                                "{type: gpu, count: 1}]}"),
                "cores 0-1 cpuset 0-1 gpus 4");
}

TEST(keeps_to_the_cgroup) {
    const std::string xml = synthetic_xml("package:2 core:8 pu:1");
    ASSERT_TEXT(
        answer(from_xml(with_root(xml, "allowed_cpuset", "0xf00")), "{type: core, count: 2}"),
        "cores 0-1 cpuset 8-9");
}

TEST(grants_cores_whose_second_threads_are_barred) {
    const std::string xml = synthetic_xml("package:1 core:4 pu:2");
    ASSERT_TEXT(
        answer(from_xml(with_root(xml, "allowed_cpuset", "0x55")), "{type: core, count: 4}"),
        "cores 0-3 cpuset 0,2,4,6");
}

std::string with_cpu_kinds(const std::string& slow, const std::string& fast) {
    return replaced(synthetic_xml("package:1 core:16 pu:1"), "</topology>",
                    fmt::format(R"(<cpukind cpuset="0xff00" forced_efficiency="0">{}</cpukind>)"
                                R"(<cpukind cpuset="0xff" forced_efficiency="1">{}</cpukind>)"
                                "</topology>",
                                slow, fast));
}

TEST_ROWS(tells_performance_cores_from_efficiency_cores, 2) {
    const Cluster cluster = from_xml(
        row == 0 ? with_cpu_kinds(info("CoreType", "IntelAtom"), info("CoreType", "IntelCore"))
                 : with_cpu_kinds(info("LinuxCapacity", "446"), info("LinuxCapacity", "1024")));
    const auto fast = [](int count) {
        return fmt::format(
            "{{type: core, count: {}, constraints: {{properties: [kind=performance]}}}}", count);
    };
    ASSERT_TEXT(answer(cluster, fast(8)), "cores 0-7 cpuset 0-7");
    ASSERT_TEXT(answer(cluster, fast(9)), "impossible");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/socket0/numa0/core8"), "kind=efficiency");
}

TEST(takes_no_turbo_core_for_another_kind) {
    const Cluster cluster =
        from_xml(with_cpu_kinds(info("FrequencyMaxMHz", "4800"), info("FrequencyMaxMHz", "5000")));
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/socket0/numa0/core8"), "");
}

TEST(takes_no_gpu_memory_for_the_hosts) {
    std::string xml = synthetic_xml(
        "package:2 [numa(memory=2GiB)] [numa(memory=1GiB)] [numa(memory=1GiB)] core:2 pu:1");
    for (const int index : {1, 2, 4, 5}) {
        const std::string numa = fmt::format(R"(type="NUMANode" os_index="{}")", index);
        xml = replaced(xml, numa, fmt::format(R"({} subtype="GPUMemory")", numa));
    }
    const Cluster cluster = from_xml(xml);
    ck_assert_int_eq(total_of(cluster, "memory"), 4 * gibibyte);
    ASSERT_TEXT(answer(cluster, "{type: numa, count: 2, with: [{type: core, count: 1}]}"),
                "cores 0,2 cpuset 0,2");
    ASSERT_TEXT(answer(cluster, "{type: numa, count: 3, with: [{type: core, count: 1}]}"),
                "impossible");
}

TEST(counts_memory_once_when_some_chiplets_have_none) {
    const Cluster cluster = from_xml(
        with_root(synthetic_xml("package:1 numa:4 core:1 pu:1"), "allowed_nodeset", "0x5"));
    ASSERT_TEXT(outline(cluster, host),
                "h(socket0(numa0(core0 memory0=1 GiB) numa1(core2 memory1=1 GiB) core1 core3))");
    const auto all_cores_and = [](int memory) {
        return fmt::format("{{type: slot, count: 1, with: [{{type: core, count: 4}}, "
                           "{{type: memory, count: {}}}]}}",
                           memory);
    };
    ASSERT_TEXT(answer(cluster, all_cores_and(2)), "cores 0-3 cpuset 0-3 memory 2 GiB");
    ASSERT_TEXT(answer(cluster, all_cores_and(3)), "impossible");
}

TEST(puts_sockets_inside_a_domain_that_spans_them) {
    ASSERT_TEXT(outline(from_xml(synthetic_xml("package:2 core:1 pu:1")), host),
                "h(numa0(socket0(core0) socket1(core1) memory0=1 GiB))");
}

TEST(finds_nics_and_nvme_drives) {
    const std::string gibibyte_disk = info("Size", "1048576");
    const Cluster cluster = from_xml(synthetic_xml(
        "numa:1 core:1 pu:1",
        {card(1, "0200", os_device("eth0", 2)) + card(2, "0280", os_device("wlan0", 2)) +
         card(3, "0207", os_device("ib0", 2) + os_device("mlx5_0", 3, info("Port1State", "4"))) +
         card(4, "0207", os_device("mlx5_1", 3, info("Port1State", "1"))) +
         card(5, "0200", os_device("hsi0", 2), "17db") +
         card(6, "0108",
              os_device("nvme0n1", 0, gibibyte_disk) + os_device("nvme0n2", 0, gibibyte_disk)) +
         card(7, "0106", os_device("sda", 0, gibibyte_disk))}));
    ASSERT_TEXT(outline(cluster, host),
                "h(numa0(core0 memory0=1 GiB nic0 nic1 nic2! nic3 ssd0=2 GiB))");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/numa0/nic0"), "fabric=ethernet ip");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/numa0/nic1"), "fabric=infiniband ip");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/numa0/nic3"), "fabric=slingshot ip");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/numa0/ssd0"), "medium=nvme reach=node");
}

TEST(reads_this_machine) {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    const Cluster cluster = read_cluster("");
    ck_assert_uint_eq(cluster.hosts().size(), 1);
    ck_assert_int_eq(total_of(cluster, "hwthread"), CPU_COUNT(&allowed));
}

TEST(reads_a_folder_and_folds_like_nodes) {
    const ScratchFolder folder;
    const std::string small = synthetic_xml("numa:1 core:1 pu:1");
    folder.write("n10.xml", "\r\n" + replaced(small, "\n", "\r\n\r\n"));
    folder.write("n2.XML", small);
    folder.write("0.xml", synthetic_xml("numa:1 core:2 pu:1"));
    folder.write("README", "not a topology");
    const Cluster cluster = read_cluster(folder.path());
    ASSERT_TEXT(outline(cluster, "/cluster0"),
                "cluster0(h(numa0(core0 core1 memory0=1 GiB)) n2(numa0(core0 memory0=1 GiB)) "
                "n10(numa0(core0 memory0=1 GiB)))");
    ck_assert_uint_eq(cluster.kinds().size(), 3);

    const std::string file = folder.write("c.yaml", "{version: 1, nodes: {hosts: m, xml: n2.XML}}");
    ASSERT_TEXT(outline(read_cluster(file), "/cluster0/m"), "m(numa0(core0 memory0=1 GiB))");

    folder.write("n3.xml", small.substr(0, 400));
    try {
        read_cluster(folder.path());
        ck_abort_msg("it was accepted");
    } catch (const InputError& error) {
        ASSERT_CONTAINS(error.what(), "n3.xml: the XML is cut short");
    }
}

TEST(refuses_other_xml) {
    ASSERT_CONTAINS(refusal_of("<graphml></graphml>"), "Fluxion's GRUG");
    ASSERT_CONTAINS(refusal_of("<topologydiff></topologydiff>"), "hwloc-diff");
    ASSERT_CONTAINS(refusal_of(replaced(synthetic_xml("pu:2"), " complete_cpuset=", " other=")),
                    "bad: line 4: the object lacks its complete_cpuset");
    ASSERT_CONTAINS(refusal_of("<html></html>"), "bad: this XML has no <topology>");
    ASSERT_CONTAINS(refusal_of("<topology version=\"9.0\"></topology>"),
                    "cannot read this XML; it is of version 9.0");
}

TEST(reads_xml_of_version_3_or_names_the_version) {
    const std::string xml =
        replaced(synthetic_xml("numa:1 core:1 pu:1"), "version=\"2.0\"", "version=\"3.0\"");
    if (const std::string refusal = refusal_of(xml); refusal != "it was accepted")
        ASSERT_CONTAINS(refusal,
                        "it is of version 3.0; save it with `lstopo --export-xml-flags v2`");
    else
        ck_assert_int_eq(total_of(from_xml(xml), "core"), 1);
}

TEST(takes_sizes_that_end_in_their_unit) {
    const Cluster cluster = from_xml(synthetic_xml(
        "numa:1 core:1 pu:1",
        {card(1, "0108", os_device("nvme0n1", 0, info("Size", "1048576KiB"))) +
         card(2, "0302", os_device("cuda0", 5, info("CUDAGlobalMemorySize", "41370880KiB")))}));
    ASSERT_TEXT(outline(cluster, host), "h(numa0(core0 memory0=1 GiB gpu0 ssd0=1 GiB))");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/h/numa0/gpu0"), "memory=40GiB vendor=nvidia");
}

const std::pair<std::vector<const char*>, const char*> modules[] = {
    {{"P0_Node0_Channel0_Dimm0", "P0_Node0_Channel0_Dimm1", "P1_Node0_Channel0_Dimm0"},
     " memory_channels=2"},
    {{"P0 CHANNEL A", "P0 CHANNEL B", "P1 CHANNEL A"}, " memory_channels=3"},
    {{"P0 CHANNEL A", "BANK 2"}, ""}};

TEST_ROWS(counts_memory_channels_where_the_firmware_names_them, std::size(modules)) {
    std::string xml;
    for (const char* bank : modules[row].first)
        xml += fmt::format(R"(<object type="Misc" subtype="MemoryModule">{}</object>)",
                           info("BankLocation", bank));
    ASSERT_TEXT(properties_at(from_xml(synthetic_xml("numa:1 core:1 pu:1", {xml})), host),
                std::string("cores=1 gpus=0 memory=1GiB") + modules[row].second);
}

TEST(gathers_topologies_into_one_file) {
    const std::string small = synthetic_xml("numa:1 core:1 pu:1");
    const std::vector<HostTopology> hosts{{"n1", small},
                                          {"n2", replaced(small, "value=\"h\"", "value=\"n2\"")},
                                          {"big", synthetic_xml("numa:1 core:2 pu:1")},
                                          {"n3", small}};
    const std::string file = cluster_file_of(hosts);
    ASSERT_CONTAINS(file, "n[1-2]");
    ck_assert(file.find("kind2") == std::string::npos);
    const Cluster cluster = parse_cluster(file, "gathered.json");
    ASSERT_TEXT(cluster.location(cluster.hosts()[2]).name, "big");
    ck_assert_int_eq(total_of(cluster, "core"), 5);
}

struct RealMachine {
    const char* file;
    int cores, threads, gpus, domains;
    const char* path = "";
    const char* properties = "";
};

const RealMachine machines[] = {
    {"sierra", 44, 176, 4, 2, "/socket1/numa1/gpu3", "memory=16GiB model=Tesla-V100-SXM2-16GB"},
    {"corona", 48, 96, 8, 2, "/socket1/numa1/gpu4", "vendor=amd"},
    {"ipa20", 112, 224, 4, 8, "/socket0/numa3/gpu0", "H100"},
    {"tuo.SPX", 96, 192, 4, 4, "/socket3/numa3/nic4", "fabric=slingshot"},
    {"tuo.CPX", 96, 192, 24, 4, "/socket1/numa1/gpu11", "vendor=amd"},
    {"chimera", 32, 64, 2, 2, "", "gpu_vendor=amd gpu_vendor=nvidia"},
    {"corona11", 48, 96, 4, 8, "", "cpu_model=AMD-EPYC-7401"},
    {"nvidiaDGX2", 4, 4, 16, 2, "/socket1/numa1/gpu15", "vendor=nvidia"},
    {"nvidiagpunumanodes", 8, 32, 0, 2, "", "gpus=0"},
    {"20em64t-hybrid-1p6c2t+2ca4co1t", 14, 20, 0, 1, "/socket0/numa0/core6", "kind=efficiency"},
    {"ipa20", 112, 224, 4, 8, "/socket0/numa3/gpu0",
     "memory=80GiB model=NVIDIA-H100-80GB-HBM3 pcie="},
    {"corona", 48, 96, 8, 2, "", "gpu_memory=32GiB"},
    {"tuo.CPX", 96, 192, 24, 4, "/socket1/numa1/gpu11", "MI300A"},
    {"8intel64-4n2t-memattrs", 8, 8, 0, 4, "/numa1", "bandwidth_mib_s=20"},
    {"16em64t-4s2c2t-offlines", 6, 7, 0, 1},
    {"16amd64-8n2c-cpusets", 10, 10, 0, 3},
    {"64intel64-fakeKNL-SNC4-hybrid", 16, 64, 0, 4, "/socket0/numa0/memory1", "kind=mcdram"},
    {"8intel64-4n2t-memattrs", 8, 8, 0, 4, "/numa1/memory1", "bandwidth_mib_s=20"},
};

TEST_ROWS_UNLESS(reads_real_machines, std::size(machines), lacks_shared()) {
    const RealMachine& machine = machines[row];
    const Cluster cluster =
        read_cluster(shared_path(fmt::format("topologies/{}.xml", machine.file)));
    ck_assert_int_eq(total_of(cluster, "core"), machine.cores);
    ck_assert_int_eq(total_of(cluster, "hwthread"), machine.threads);
    ck_assert_int_eq(total_of(cluster, "gpu"), machine.gpus);
    ck_assert_int_eq(total_of(cluster, "numa"), machine.domains);
    ASSERT_CONTAINS(properties_at(cluster, cluster.path({cluster.hosts()[0]}) + machine.path),
                    machine.properties);
}

TEST_UNLESS(tells_gpu_memory_from_memory_without_allowed_cpus, lacks_shared()) {
    const auto memory = [](const std::string& file) {
        return total_of(read_cluster(shared_path("topologies/" + file)), "memory") / gibibyte;
    };
    ck_assert_int_eq(memory("sierra.xml"), 255);
    ck_assert_int_eq(memory("nvidiagpunumanodes.xml"), 251);
    ck_assert_int_eq(memory("16amd64-8n2c-cpusets.xml"), 40);
}

} // namespace
