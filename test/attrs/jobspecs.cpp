#include "test/attrs/sketch.hpp"
#include "test/support/suite.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace allot::test {
namespace {

struct JobspecRow {
    InfoArray attributes;
    const char* jobspec;
};

const JobspecRow jobspec_rows[] = {
    // Nodes
    {{{PMIX_ALLOC_NUM_NODES, 3}}, "slot:task[3]{node[1]}"},
    {{{PMIX_ALLOC_NUM_NODES, 3}, {"allot.exclusive", false}}, "node*[3]{slot:task[1]{core[1]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {"allot.gpus", 4}, {PMIX_ALLOC_MEM_SIZE, 512.0F}},
     "slot:task[2]{node[1]{gpu[4] memory[512MiB]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_NUM_SLOTS, 4}, {"allot.exclusive", true}},
     "node![2]{slot:task[2]{core[1]}}"},
    {{{PMIX_CPUS_PER_PROC, 4}, {"allot.exclusive", true}}, "node![1]{slot:task[1]{core[4]}}"},
    {{{PMIX_ALLOC_NUM_CPUS, 1}, {"allot.exclusive", true}}, "node![1]{slot:task[1]{core[1]}}"},
    {{{PMIX_ALLOC_NODE_LIST, "n[01-03]"}}, "slot:task[3]{node[1](host:n[01-03])}"},
    {{{PMIX_ALLOC_NODE_LIST, "pmix[1-2]"}}, "slot:task[2]{node[1](host:pmix[1-2])}"},
    {{{PMIX_HOST, "n2:4,n1,n2"}}, "slot:task[2]{node[1](host:n[2,1])}"},
    {{{PMIX_HOST, "n1,n2"}, {PMIX_ALLOC_NODE_LIST, "n[1-2]"}},
     "slot:task[2]{node[1](host:n[1-2])}"},
    {{{PMIX_ALLOC_NODE_LIST, "n[0-9]"}, {PMIX_ALLOC_NUM_NODES, 2}, {key_exclude, "n4"}},
     "slot:task[2]{node[1](host:n[0-9])} where (not host:n4)"},
    {{{PMIX_ALLOC_NUM_NODES, 1}, {key_exclude, "n1"}, {key_exclude, "n2"}},
     "slot:task[1]{node[1]} where (not host:n[1-2])"},
    {{{PMIX_ALLOC_NUM_NODES, 1}, {key_exclude, ""}}, "slot:task[1]{node[1]}"},
    {{{PMIX_ALLOC_NUM_CPUS, 1}, {"allot.requires", "gpus=4"}},
     "slot:task[1]{core[1]} where (gpus=4)"},

    {{{PMIX_ALLOC_NUM_CPUS, 1}, {"allot.requires", "fat"}, {"allot.requires", "not old"}},
     "slot:task[1]{core[1]} where (fat and not old)"},

    // CPUs and slots
    {{{PMIX_ALLOC_NUM_CPUS, 6}}, "slot:task[6]{core[1]}"},
    {{{PMIX_ALLOC_NUM_CPUS, 6}, {"allot.hwthreads", true}}, "slot:task[6]{hwthread[1]}"},
    {{{PMIX_ALLOC_NUM_CPUS, 6}, {PMIX_CPUS_PER_PROC, 2}}, "slot:task[3]{core[2]}"},
    {{{PMIX_ALLOC_NUM_CPUS, 10}, {PMIX_NUM_SLOTS, 4}},
     "slot:task[2]{core[3]} slot:task[2]{core[2]}"},
    {{{PMIX_NUM_SLOTS, 4}, {PMIX_CPUS_PER_PROC, 3}, {"allot.label", "io"}}, "slot:io[4]{core[3]}"},
    {{{"allot.gpus", 2}}, "slot:task[1]{core[1] gpu[2]}"},
    {{{PMIX_NUM_SLOTS, 2}, {"allot.gpus", 0}, {PMIX_ALLOC_MEM_SIZE, 0}}, "slot:task[2]{core[1]}"},
    {{{PMIX_ALLOC_NUM_NODES, 3}, {PMIX_ALLOC_NUM_CPUS, 10}},
     "node*[1]{slot:task[1]{core[4]}} node*[2]{slot:task[1]{core[3]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_CPUS_PER_PROC, "1+"}}, "node*[2]{slot:task[1]{core[1+]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_NUM_SLOTS, 3}, {PMIX_ALLOC_NUM_CPUS, 6}},
     "node*[1]{slot:task[2]{core[2]}} node*[1]{slot:task[1]{core[2]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_NUM_SLOTS, 4}, {PMIX_ALLOC_NUM_CPUS, 6}},
     "node*[2]{slot:task[1]{core[2]} slot:task[1]{core[1]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_ALLOC_NUM_CPUS, 8}, {PMIX_CPUS_PER_PROC, 2}},
     "node*[2]{slot:task[2]{core[2]}}"},
    {{{PMIX_ALLOC_NUM_NODES, std::int64_t{1} << 40}, {PMIX_ALLOC_NUM_CPU_LIST, 2}},
     "node*[1099511627776]{slot:task[1]{core[2]}}"},

    // Lists with an entry for each node
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4(x2), 2"}},
     "node*[2]{slot:task[1]{core[4]}} node*[1]{slot:task[1]{core[2]}}"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4"}, {PMIX_ALLOC_NUM_CPUS, 12}},
     "node*[3]{slot:task[1]{core[4]}}"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "2,6"}, {PMIX_NUM_SLOTS, 4}},
     "node*[1]{slot:task[1]{core[2]}} node*[1]{slot:task[3]{core[2]}}"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "3,1"}, {PMIX_NUM_SLOTS, 2}},
     "node*[1]{slot:task[1]{core[3]}} node*[1]{slot:task[1]{core[1]}}"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4,2,4"}, {PMIX_HOST, "a,b,c"}},
     "node*[2](host:a,c){slot:task[1]{core[4]}} node*[1](host:b){slot:task[1]{core[2]}}"},
    {{{PMIX_ALLOC_CPU_LIST, "0-3;8,10"}, {PMIX_ALLOC_NUM_CPU_LIST, "4,2"}},
     "node*[1]{slot:task[1]{core[4]#0-3}} node*[1]{slot:task[1]{core[2]#8,10}}"},
    {{{PMIX_ALLOC_CPU_LIST, "4-7"}, {PMIX_ALLOC_NUM_NODES, 2}, {PMIX_CPUS_PER_PROC, 2}},
     "node*[2]{slot:task[2]{core[2]#4-7}}"},
    {{{PMIX_ALLOC_CPU_LIST, 0}}, "node*[1]{slot:task[1]{core[1]#0}}"},

    // Memory and storage
    {{{PMIX_ALLOC_MEM_SIZE, 0.5F}}, "slot:task[1]{core[1] memory[524288B]}"},
    {{{PMIX_ALLOC_MEM_SIZE, "1.5 GB"}}, "slot:task[1]{core[1] memory[1536MiB]}"},
    {{{"allot.storage", 8}}, "slot:task[1]{core[1] ssd[8MiB](reach=node)}"},
    {{{"allot.storage", 8}, {PMIX_STORAGE_MEDIUM, PMIX_STORAGE_MEDIUM_UNKNOWN}},
     "slot:task[1]{core[1] ssd[8MiB](reach=node)}"},
    {{{"allot.storage", 8}, {PMIX_STORAGE_MEDIUM, "NVMe, ssd"}},
     "slot:task[1]{core[1] ssd[8MiB](reach=node and (medium=ssd or medium=nvme))}"},
    {{{PMIX_ALLOC_NUM_NODES, 3}, {"allot.storage", 8}, {PMIX_STORAGE_ACCESSIBILITY, "rack"}},
     "slot:task[3]{node[1] ssd:task[8MiB](reach=rack)}"},
    {{{PMIX_ALLOC_NUM_NODES, 3},
      {PMIX_NUM_SLOTS, 6},
      {"allot.storage", 8},
      {PMIX_STORAGE_ACCESSIBILITY, PMIX_STORAGE_ACCESSIBILITY_RACK}},
     "slot:group[3]{node*[1]{slot:task[2]{core[1]}} ssd:task[16MiB](reach=rack)}"},
    {{{PMIX_NUM_SLOTS, 6}, {"allot.storage", 8}, {PMIX_STORAGE_ACCESSIBILITY, "rack"}},
     "slot:group[6]{rack*[1]{slot:task[1]{core[1]} ssd:task[8MiB](reach=rack)}}"},
    {{{PMIX_ALLOC_NUM_NODES, 3},
      {PMIX_NUM_SLOTS, 6},
      {"allot.storage", 8},
      {PMIX_STORAGE_ACCESSIBILITY, "cluster"}},
     "node*[3]{slot:task[2]{core[1]}} ssd:task[48MiB](reach=cluster)"},

    // Fabric
    {{{PMIX_ALLOC_NUM_CPUS, 2}, {PMIX_ALLOC_FABRIC_TYPE, "InfiniBand"}},
     "slot:task[2]{core[1] nic*[1](fabric=infiniband)}"},
    {{{PMIX_ALLOC_NUM_CPUS, 1}, {PMIX_ALLOC_BANDWIDTH, 99.5F}},
     "node*[1]{slot:task[1]{core[1]} nic*[1]{bandwidth[100]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2},
      {PMIX_NUM_SLOTS, 4},
      {PMIX_ALLOC_FABRIC, InfoArray{{PMIX_ALLOC_FABRIC_ID, "mine"},
                                    {PMIX_ALLOC_FABRIC_TYPE, "tcp"},
                                    {PMIX_ALLOC_BANDWIDTH, 1000}}}},
     "node*[2]{slot:task[2]{core[1]} nic*[1](ip or fabric=ethernet or "
     "fabric=tcp){bandwidth[1000]}}"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_ALLOC_FABRIC, InfoArray{}}},
     "slot:task[2]{node[1]{nic*[1]}}"},

    // Shapes and groups
    {{{PMIX_ALLOC_NUM_NODES, 15},
      slot({{PMIX_NUM_SLOTS, 4}, {"allot.gpus", 1}, {"allot.label", "gpu"}}),
      slot({{PMIX_CPUS_PER_PROC, "1+"}})},
     "node*[15]{slot:gpu[4]{core[1] gpu[1]} slot:task[1]{core[1+]}}"},
    {{slot({}), slot({{PMIX_NUM_SLOTS, "2-4"}}), {PMIX_ALLOC_MEM_SIZE, 1}},
     "slot:task[1]{core[1] memory[1MiB]} slot:task[2-4]{core[1] memory[1MiB]}"},
    {{group({{PMIX_ALLOC_NUM_NODES, 1}, {"allot.requires", "fat"}}),
      group({{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_CPUS_PER_PROC, 40}, {"allot.hwthreads", true}}),
      {key_exclude, "n3"}},
     "slot:task[1]{node[1](fat)} node*[2]{slot:task[1]{hwthread[40]}} where (not host:n3)"},
    {{group({{PMIX_ALLOC_NUM_CPUS, 2}, {"allot.requires", "fat"}})}, "slot:task[2](fat){core[1]}"},
    {{{PMIX_STORAGE_ACCESSIBILITY, "rack"},
      group({{PMIX_ALLOC_NUM_NODES, 1}, slot({{"allot.storage", 4}}), slot({})})},
     "slot:group[1]{node*[1]{slot:task[1]{core[1]} slot:task[1]{core[1]}} "
     "ssd:task[4MiB](reach=rack)}"},
    {{{"allot.jobspec", "resources: [{type: node, count: 2}]"}, {"allot.requires", "fat"}},
     "node[2] where (fat)"},

    // What is not supported, and not required
    {{{PMIX_ALLOC_NUM_CPUS, 1}, {PMIX_ALLOC_FABRIC_QOS, "gold"}, {PMIX_USERID, 7}},
     "slot:task[1]{core[1]}"},
    {{Info{PMIX_ALLOC_NUM_CPUS, 2}.required(), {PMIX_ALLOC_NUM_CPUS, "2"}},
     "slot:task[2]{core[1]}"},
};

TEST_ROWS(attributes_give_their_jobspec, std::size(jobspec_rows)) {
    ASSERT_TEXT(outcome(jobspec_rows[row].attributes), jobspec_rows[row].jobspec);
}

TEST_ROWS(every_jobspec_reads_back, std::size(jobspec_rows)) {
    const Jobspec jobspec = parse(jobspec_rows[row].attributes).jobspec.value_or(Jobspec{});
    ASSERT_TEXT(sketch(parse_jobspec(to_json(jobspec), "written")), jobspec_rows[row].jobspec);
}

/// Each node's slots and CPUs, from a jobspec of `node` requests.
struct Shares {
    std::vector<std::int64_t> slots;
    std::vector<std::int64_t> cpus;
};

Shares shares_in(const Jobspec& jobspec) {
    Shares shares;
    for (const Request& node : jobspec.resources) {
        std::int64_t slots = 0;
        std::int64_t cpus = 0;
        for (const Request& slot : node.with) {
            ck_assert(slot.count.min > 0 && slot.with[0].count.min > 0);
            slots += slot.count.min;
            cpus += slot.count.min * slot.with[0].count.min;
        }
        shares.slots.insert(shares.slots.end(), node.count.min, slots);
        shares.cpus.insert(shares.cpus.end(), node.count.min, cpus);
    }
    return shares;
}

std::int64_t sum(const std::vector<std::int64_t>& numbers) {
    return std::reduce(numbers.begin(), numbers.end());
}

bool is_even(const std::vector<std::int64_t>& numbers) {
    return std::ranges::is_sorted(numbers, std::greater{}) && numbers.front() - numbers.back() <= 1;
}

TEST(totals_are_met_exactly_and_spread_evenly) {
    for (int nodes = 1; nodes <= 5; ++nodes) {
        for (int slots = nodes; slots <= 12; ++slots) {
            for (int cpus = slots; cpus <= 26; ++cpus) {
                const AllocRequest request = parse({{PMIX_ALLOC_NUM_NODES, nodes},
                                                    {PMIX_NUM_SLOTS, slots},
                                                    {PMIX_ALLOC_NUM_CPUS, cpus}});
                const Shares shares = shares_in(request.jobspec.value_or(Jobspec{}));
                ck_assert_msg(std::ssize(shares.cpus) == nodes && sum(shares.slots) == slots &&
                                  sum(shares.cpus) == cpus && is_even(shares.slots) &&
                                  (is_even(shares.cpus) || cpus % slots == 0),
                              "%d nodes, %d slots, %d CPUs", nodes, slots, cpus);
            }
        }
    }
}

TEST(listed_cpus_are_met_exactly_or_refused) {
    std::mt19937 random{1};
    int accepted = 0;
    for (int round = 0; round < 500; ++round) {
        std::vector<std::int64_t> listed(2 + random() % 3);
        std::string text;
        for (std::int64_t& cpus : listed) {
            cpus = 1 + random() % 6;
            text += (text.empty() ? "" : ",") + std::to_string(cpus);
        }
        const std::int64_t slots = 1 + random() % 12;
        try {
            const AllocRequest request =
                parse({{PMIX_ALLOC_NUM_CPU_LIST, text}, {PMIX_NUM_SLOTS, slots}});
            const Shares shares = shares_in(request.jobspec.value_or(Jobspec{}));
            ck_assert_msg(shares.cpus == listed && sum(shares.slots) == slots, "%s", text.c_str());
            ++accepted;
        } catch (const Refusal& refused) {
            ASSERT_CONTAINS(refused.what(), "PMIX_NUM_SLOTS: ");
        }
    }
    ck_assert_int_gt(accepted, 100);
}

TEST(many_named_nodes_make_few_requests) {
    std::string counts = "1";
    for (int node = 1; node < 10'000; ++node)
        counts += node % 2 == 0 ? ",1" : ",2";
    const AllocRequest request =
        parse({{PMIX_ALLOC_NODE_LIST, "n[0-9999]"}, {PMIX_ALLOC_NUM_CPU_LIST, counts}});
    ck_assert_uint_eq(request.jobspec.value_or(Jobspec{}).resources.size(), 2);
    ck_assert_uint_eq(request.named_nodes.size(), 10'000);
}

} // namespace
} // namespace allot::test
