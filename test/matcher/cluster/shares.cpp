#include "matcher/read/cgroup.hpp"
#include "matcher/read/gather.hpp"
#include "matcher/read/read.hpp"
#include "test/matcher/cluster/inspect.hpp"
#include "test/support/suite.hpp"

#include <fmt/core.h>

#include <sched.h>

#include <filesystem>
#include <thread>

using namespace allot;
using namespace allot::test;

namespace {

const std::pair<const char*, const char*> shares[] = {
    {"{}", "n(socket0(core0 core1 memory0=4 GiB gpu0) socket1(core2 core3 memory1=4 GiB gpu1))"},
    {"{cpus: 5-6, memory: 3G, gpus: '1,4'}", "n(socket1(core2 core3 memory1=3 GiB gpu1) gpu4)"},
    {"{cpus: 4, memory: 5G, gpus: ''}", "n(socket0(memory0=1 GiB) socket1(core2 memory1=4 GiB))"},
    {"{cpus: '0,7', memory: 1G, gpus: ''}",
     "n(socket0(core0 memory0=512 MiB) socket1(core3 memory1=512 MiB))"},
    {"{cpus: 0, memory: 1T, gpus: ''}", "n(socket0(core0 memory0=4 GiB) socket1(memory1=4 GiB))"}};

std::string with_share(std::string_view only) {
    return fmt::format(
        "version: 1\nhardware: {{h: {{sockets: 2, cores: 4, threads: 2, memory: 8, gpus: 2}}}}\n"
        "nodes: [{{hosts: n, hardware: h, only: {}}}, {{hosts: m, hardware: h}}]",
        only);
}

TEST_ROWS(only_a_share_of_a_node_is_offered, std::size(shares)) {
    const Cluster cluster = parse_cluster(with_share(shares[row].first), "c.yaml");
    ASSERT_TEXT(outline(cluster, "/cluster0/n"), shares[row].second);
    ASSERT_TEXT(properties_at(cluster, "/cluster0/m"), "cores=4 gpus=2 memory=8GiB");
}

TEST(a_core_keeps_the_threads_of_the_share) {
    const Cluster cluster = parse_cluster(with_share("{cpus: 5-7}"), "c.yaml");
    ASSERT_TEXT(part_at(cluster, "/cluster0/n/socket1/core2").cpuset.text(), "5");
    ASSERT_TEXT(part_at(cluster, "/cluster0/n/socket1/core3").cpuset.text(), "6-7");
}

const std::pair<const char*, const char*> gpu_types[] = {{"a100", "NVIDIA-A100-SXM4"},
                                                         {"ampere", "NVIDIA-A100-SXM4-ampere"},
                                                         {"''", "NVIDIA-A100-SXM4"}};

TEST_ROWS(the_batch_systems_type_is_added_to_a_model_that_lacks_it, std::size(gpu_types)) {
    const Cluster cluster = parse_cluster(
        fmt::format("{{version: 1, nodes: {{hosts: n, cores: 1, only: {{gpu_type: {}}}, "
                    "gpus: {{count: 1, model: NVIDIA A100-SXM4}}}}}}",
                    gpu_types[row].first),
        "c.yaml");
    ASSERT_TEXT(properties_at(cluster, "/cluster0/n/socket0/gpu0"),
                std::string("model=") + gpu_types[row].second);
}

TEST(refuses_a_share_that_cannot_be) {
    ASSERT_CONTAINS(refusal_of(with_share("{cpus: 8-9}")),
                    "only: the node has none of the CPUs 8-9");
    ASSERT_CONTAINS(refusal_of(with_share("{gpus: 0-999999999999}")), "more than 60000 parts");
}

TEST(a_gathered_file_keeps_shares_and_the_deadline) {
    const std::string xml = synthetic_xml("numa:1 core:2 pu:1");
    const std::vector<HostTopology> hosts{
        {"a", xml, {IdSet::parse("1"), 100 * mebibyte, IdSet::parse("3")}}, {"b", xml}};
    const Description read = parse_description(cluster_file_of(hosts, 1800000000), "gathered");
    ASSERT_TEXT(
        outline(read.cluster, "/cluster0"),
        "cluster0(a(numa0(core1 memory0=100 MiB) gpu3) b(numa0(core0 core1 memory0=1 GiB)))");
    ck_assert_double_eq(read.expiration, 1800000000);
}

cpu_set_t own_cpus() {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    return cpus;
}

/// Binds the calling thread to the last of its CPUs, and returns that.
int bind_to_last_cpu() {
    cpu_set_t cpus = own_cpus();
    int last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &cpus))
        --last;
    CPU_ZERO(&cpus);
    CPU_SET(last, &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    return last;
}

TEST(this_machine_is_the_affinity_of_the_process) {
    const cpu_set_t all = own_cpus();
    std::optional<IdSet> seen_from_thread;
    std::thread([&] {
        bind_to_last_cpu();
        seen_from_thread = this_host().share.cpus;
    }).join();
    ck_assert_int_eq(seen_from_thread.value_or(IdSet{}).size(), CPU_COUNT(&all));

    const int cpu = bind_to_last_cpu();
    const Cluster cluster = read_cluster("");
    sched_setaffinity(0, sizeof all, &all);
    ck_assert_int_eq(total_of(cluster, "hwthread"), 1);
    for (const Part& part : cluster.layout_of(cluster.hosts()[0]).parts)
        if (part.type == cluster.known().core)
            ASSERT_TEXT(part.cpuset.text(), std::to_string(cpu));
    ck_assert_int_le(total_of(cluster, "memory"), cgroup_memory_limit().value_or(Amount{1} << 60));
}

struct Cgroup {
    const char* own;   ///< /proc/self/cgroup
    const char* root;  ///< what is mounted
    const char* mount; ///< the end of its line in mountinfo
    const char* file;
    const char* job_limit;
    const char* step_limit;
    Amount expected;
};

constexpr const char* version_1 = "cgroup cgroup rw,cpu,memory";
constexpr const char* version_2 = "cgroup2 cgroup2 rw";
const Cgroup cgroups[] = {
    {"0::/job/step", "/", version_2, "memory.max", "4096", "max", 4096},
    {"0::/job/step", "/", version_2, "memory.max", "4096", "1024", 1024},
    {"0::/job/step", "/", version_2, "memory.max", "max", "max", 0},
    {"0::/box/job/step", "/box", version_2, "memory.max", "max", "512", 512},
    {"0::/job/step", "/elsewhere", version_2, "memory.max", "1", "1", 0},
    {"0::/job/step", "/../..", version_2, "../memory.max", "1", "1", 0},
    {"5:pids:/\n4:cpu,memory:/job/step\n0::/", "/", version_1, "memory.limit_in_bytes", "2048",
     "9223372036854771712", 2048},
    {"4:cpu,memory:/job", "/", version_1, "memory.limit_in_bytes", "9223372036854771712", "1", 0}};

TEST_ROWS(the_lowest_limit_of_the_cgroups_counts, std::size(cgroups)) {
    const Cgroup& cgroup = cgroups[row];
    const ScratchFolder folder;
    std::filesystem::create_directories(folder.path("fs/job/step"));
    folder.write("cgroup", cgroup.own);
    folder.write("mountinfo",
                 fmt::format("1 0 0:1 / / rw - ext4 /dev/a rw\n2 1 0:2 {} {} rw shared:4 - {}\n",
                             cgroup.root, folder.path("fs"), cgroup.mount));
    folder.write(fmt::format("fs/job/{}", cgroup.file), cgroup.job_limit);
    folder.write(fmt::format("fs/job/step/{}", cgroup.file), cgroup.step_limit);
    ck_assert_int_eq(cgroup_memory_limit(folder.path()).value_or(0), cgroup.expected);
}

const struct {
    const char* own;
    const char* mount;
    const char* file;
    const char* quota;
    int expected;
} quotas[] = {{"0::/job", version_2, "cpu.max", "200000 100000", 2},
              {"0::/job", version_2, "cpu.max", "150000 100000", 2},
              {"0::/job", version_2, "cpu.max", "max 100000", 0},
              {"4:cpu,memory:/job", version_1, "cpu.cfs_quota_us", "50000", 1},
              {"4:cpu,memory:/job", version_1, "cpu.cfs_quota_us", "-1", 0}};

TEST_ROWS(a_quota_of_cpu_time_counts_as_whole_cpus, std::size(quotas)) {
    const ScratchFolder folder;
    std::filesystem::create_directories(folder.path("fs/job"));
    folder.write("cgroup", quotas[row].own);
    folder.write("mountinfo", fmt::format("2 1 0:2 / {} rw shared:4 - {}\n", folder.path("fs"),
                                          quotas[row].mount));
    folder.write(fmt::format("fs/job/{}", quotas[row].file), quotas[row].quota);
    if (quotas[row].mount == version_1)
        folder.write("fs/job/cpu.cfs_period_us", "100000");
    ck_assert_int_eq(cgroup_cpu_limit(folder.path()).value_or(0), quotas[row].expected);
}

} // namespace
