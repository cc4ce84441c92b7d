#include "test/e2e/requests/grants.hpp"

#include <pmix_server.h>

namespace allot::test {
namespace {

struct AttributeRow {
    InfoArray attributes;
    const char* slots;
};

Info storage_bits(const char* key, pmix_data_type_t type, std::uint64_t bits) {
    return {key, pmix_value_t{type, {.uint64 = bits}}};
}

const Info on_rack =
    storage_bits(PMIX_STORAGE_ACCESSIBILITY, PMIX_STOR_ACCESS, PMIX_STORAGE_ACCESSIBILITY_RACK);
const Info one_cpu{PMIX_ALLOC_NUM_CPUS, 1};

const AttributeRow attribute_rows[] = {
    {{{PMIX_ALLOC_NUM_NODES, std::uint64_t{2}}},
     "n0 task 0-7 mem=16384 ssd=102400; n1 task 0-7 mem=16384 ssd=102400"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {ALLOT_EXCLUSIVE, false}}, "n0 task 0; n1 task 0"},
    {{{PMIX_ALLOC_NUM_NODES, 1}, {ALLOT_GPUS, 1}}, "n2 task 0-11 gpus=0-1 mem=65536 ssd=102400"},
    {{{PMIX_ALLOC_NODE_LIST, "n[3-4]"}, {PMIX_CPUS_PER_PROC, 2U}}, "n3 task 0-1; n4 task 0-1"},
    {{{PMIX_HOST, "n4,n5"}, {PMIX_ALLOC_NUM_NODES, 1}, {PMIX_CPUS_PER_PROC, 9}}, "n5 task 0-8"},
    {{one_cpu, {key_exclude, "n[0-2]"}}, "n3 task 0"},
    {{one_cpu, {ALLOT_REQUIRES, "gpus=2 and not host:n2"}}, "n5 task 0"},
    {{one_cpu, {PMIX_ALLOC_QUEUE, "gpu"}}, "n2 task 0"},

    {{{PMIX_ALLOC_NUM_CPUS, "3"}}, "n0 task 0; n0 task 1; n0 task 2"},
    {{{PMIX_ALLOC_NUM_CPUS, 5}, {PMIX_HOST, "n4,n1"}}, "n4 task 0-2; n1 task 0-1"},
    {{{PMIX_ALLOC_NUM_CPU_LIST, "4(x2),12"}}, "n0 task 0-3; n1 task 0-3; n2 task 0-11"},
    {{{PMIX_ALLOC_CPU_LIST, "0-3;8,10"}}, "n0 task 0-3; n2 task 8,10"},
    {{{PMIX_ALLOC_CPU_LIST, "2,4-6"}, {PMIX_NUM_SLOTS, 2U}}, "n0 task 2,4; n0 task 5-6"},
    {{{PMIX_NUM_SLOTS, 2}, {PMIX_CPUS_PER_PROC, 6}}, "n0 task 0-5; n1 task 0-5"},
    {{{PMIX_CPUS_PER_PROC, 15}, {ALLOT_HWTHREADS, true}}, "n0 task 0-14"},
    {{{PMIX_ALLOC_CPU_LIST, "23"}, {ALLOT_HWTHREADS, true}}, "n2 task 23"},

    {{{PMIX_NUM_SLOTS, 2}, {PMIX_ALLOC_MEM_SIZE, 10240.0F}},
     "n0 task 0 mem=10240; n1 task 0 mem=10240"},
    {{{PMIX_NUM_SLOTS, 3}, {ALLOT_GPUS, 1}, {ALLOT_LABEL, "gpu"}},
     "n2 gpu 0 gpus=0; n2 gpu 1 gpus=1; n5 gpu 0 gpus=0"},
    {{{PMIX_NUM_SLOTS, 2}, {ALLOT_STORAGE, "60 GB"}}, "n0 task 0 ssd=61440; n1 task 0 ssd=61440"},
    {{{ALLOT_STORAGE, 8},
      storage_bits(PMIX_STORAGE_MEDIUM, PMIX_STOR_MEDIUM, PMIX_STORAGE_MEDIUM_NVME)},
     "n2 task 0 ssd=8"},
    {{{ALLOT_STORAGE, "2 TB"}, on_rack}, "n3 task 0 ssd=2097152"},
    {{{PMIX_ALLOC_NUM_NODES, 2}, {PMIX_ALLOC_NUM_CPUS, 2}, {ALLOT_STORAGE, "1 TB"}, on_rack},
     "n0 task 0 ssd=1048576; n3 task 0 ssd=1048576"},
    {{{PMIX_NUM_SLOTS, 2}, {ALLOT_STORAGE, "5 TB"}, {PMIX_STORAGE_ACCESSIBILITY, "cluster"}},
     "n0 task 0; n0 task 1; cluster0 ssd=10485760"},

    {{{PMIX_ALLOC_NUM_CPUS, 2}, {PMIX_ALLOC_FABRIC_TYPE, "infiniband"}}, "n2 task 0; n2 task 1"},
    {{one_cpu, {PMIX_ALLOC_BANDWIDTH, 2000.0F}}, "n2 task 0"},

    {{slot({{ALLOT_LABEL, "gpu"}, {ALLOT_GPUS, 2}}), slot({{PMIX_CPUS_PER_PROC, 12}})},
     "n2 gpu 0 gpus=0-1; n5 task 0-11"},
    {{group({{PMIX_ALLOC_NUM_CPU_LIST, 2}, {ALLOT_REQUIRES, "new"}}),
      group({{PMIX_HOST, "n1"}, slot({{PMIX_NUM_SLOTS, 2}, {ALLOT_LABEL, "io"}})})},
     "n5 task 0-1; n1 io 0; n1 io 1"},
    {{{ALLOT_JOBSPEC, "resources: [{type: slot, count: 1, label: mine,"
                      " with: [{type: core, count: 9}]}]"}},
     "n2 mine 0-8"},
    {{one_cpu, {PMIX_ALLOC_FABRIC_QOS, "gold"}}, "n0 task 0"},
};

TEST(each_attribute_gets_its_resources) {
    const Daemon daemon(varied_cluster, lowest_first);
    Client client(daemon);
    std::string faults;
    for (const AttributeRow& expected : attribute_rows)
        if (const std::string got = try_out(client, expected.attributes); got != expected.slots)
            faults += "\ngot '" + got + "', expected '" + expected.slots + "'";
    ASSERT_TEXT(faults, "");
}

TEST(a_grant_has_the_standard_s_types) {
    const Daemon daemon(varied_cluster, lowest_first);
    Client client(daemon);
    const Reply grant = client.allocate({{PMIX_ALLOC_REQ_ID, "mine"},
                                         {PMIX_HOST, "n2,n0,n1"},
                                         {PMIX_ALLOC_CPU_LIST, "8,10;0-3;8-9"},
                                         {ALLOT_HWTHREADS, true},
                                         {PMIX_CPUS_PER_PROC, 2}});
    ASSERT_STATUS(grant, PMIX_SUCCESS);
    const std::tuple<const char*, pmix_data_type_t, const char*> expected[] = {
        {PMIX_ALLOC_REQ_ID, PMIX_STRING, "mine"},
        {PMIX_ALLOC_NUM_NODES, PMIX_UINT64, "3"},
        {PMIX_ALLOC_NODE_LIST, PMIX_STRING, "n2,n0,n1"},
        {PMIX_ALLOC_NUM_CPUS, PMIX_UINT64, "8"},
        {PMIX_ALLOC_NUM_CPU_LIST, PMIX_STRING, "2,4,2"},
        {PMIX_ALLOC_CPU_LIST, PMIX_STRING, "8,10;0-3;8-9"},
        {PMIX_NUM_SLOTS, PMIX_UINT32, "4"},
    };
    for (const auto& [key, type, text] : expected) {
        ASSERT_TEXT(grant.text(key), text);
        ck_assert_int_eq(grant.find(key)->value.type, type);
    }
    ck_assert(grant.text(PMIX_ALLOC_ID).starts_with("1."));
}

TEST(an_answer_can_be_handed_back_as_a_release) {
    const Daemon daemon(varied_cluster);
    Client client(daemon);
    const Reply grant = client.allocate({{PMIX_ALLOC_NUM_NODES, 6}});
    ASSERT_STATUS(client.request(PMIX_ALLOC_RELEASE, grant.infos), PMIX_SUCCESS);
    ASSERT_STATUS(client.allocate({{PMIX_ALLOC_NUM_NODES, 6}, {PMIX_IMMEDIATE, true}}),
                  PMIX_SUCCESS);
}

TEST(unnamed_nodes_are_answered_in_the_order_of_their_list) {
    const Daemon daemon(varied_cluster);
    Client client(daemon);
    const Reply grant = client.allocate({{PMIX_ALLOC_NUM_CPU_LIST, "1,12,1,3"}});
    ASSERT_TEXT(grant.text(PMIX_ALLOC_NUM_CPU_LIST), "1,12,1,3");
}

TEST(an_exclusive_node_is_held_whole) {
    const Daemon daemon(varied_cluster, lowest_first);
    Client client(daemon);
    ASSERT_TEXT(client.allocate({one_cpu, {ALLOT_EXCLUSIVE, true}}).text(PMIX_ALLOC_CPU_LIST),
                "0-7");
    ASSERT_TEXT(try_out(client, {one_cpu}), "n1 task 0");
}

TEST(bandwidth_is_charged_once_for_each_node) {
    const Daemon daemon(varied_cluster, lowest_first);
    Client client(daemon);
    const InfoArray fabric{{PMIX_ALLOC_FABRIC_ID, "mine"},
                           {PMIX_ALLOC_FABRIC_TYPE, "infiniband"},
                           {PMIX_ALLOC_BANDWIDTH, 2000.0F}};
    const InfoArray request{
        {PMIX_ALLOC_NUM_NODES, 1}, {PMIX_NUM_SLOTS, 2}, {PMIX_ALLOC_FABRIC, fabric}};
    ASSERT_TEXT(slots_granted(client, request), "n2 task 0; n2 task 1");
    ASSERT_TEXT(slots_granted(client, request), "n2 task 2; n2 task 3");
    ASSERT_TEXT(slots_granted(client, request), "n5 task 0; n5 task 1");
}

TEST(hosts_come_back_in_the_order_written) {
    const Daemon daemon("{version: 1, nodes: {hosts: 'a2n1,a2n2,a3n1,a3n2', cores: 2}}");
    Client client(daemon);
    const std::string hostfile =
        daemon.folder().write("hosts", "# mine\r\na2n1 slots=2\r\n\r\na3n1\r\na2n2\r\n");
    for (const Info& hosts : {Info{PMIX_ALLOC_NODE_LIST, "a2n1,a3n1,a2n2"},
                              Info{PMIX_HOST, "a[2-3]n1,a2n2"}, Info{PMIX_HOSTFILE, hostfile}}) {
        const Reply grant = client.allocate({hosts});
        ASSERT_TEXT(grant.text(PMIX_ALLOC_NODE_LIST), "a2n1,a3n1,a2n2");
        ASSERT_STATUS(client.release(grant.text(PMIX_ALLOC_ID)), PMIX_SUCCESS);
    }
}

// Which of its three forms PMIx gives depends on its version and on the length of the list.
TEST(this_library_s_regex_is_understood) {
    const Daemon daemon("{version: 1, nodes: {hosts: 'node[0000-0999]', cores: 1}}");
    Client client(daemon);
    std::string long_list = "node0999";
    for (int node = 100; node < 999; ++node)
        long_list += ",node0" + std::to_string(node);
    for (const std::string& list : {std::string{"node0009,node0010,node0003"}, long_list}) {
        char* regex = nullptr;
        ck_assert_int_eq(PMIx_generate_regex(list.c_str(), &regex), PMIX_SUCCESS);
        pmix_value_t value{};
        PMIx_Value_load(&value, regex, PMIX_REGEX);
        ASSERT_TEXT(client.allocate({{PMIX_ALLOC_NODE_LIST, value}}).text(PMIX_ALLOC_NODE_LIST),
                    list);
        PMIx_Value_destruct(&value);
        free(regex);
    }
}

TEST(a_time_comes_as_seconds_or_as_text) {
    const Daemon daemon(varied_cluster);
    Client client(daemon);
    for (const Info& time : {Info{PMIX_ALLOC_TIME, 93'600U}, Info{PMIX_ALLOC_TIME, "1:2:0:0"}}) {
        const std::string id = client.allocate({one_cpu, time}).text(PMIX_ALLOC_ID);
        const int left = std::stoi(client.ask(PMIX_TIME_REMAINING, {{PMIX_ALLOC_ID, id}}));
        ck_assert(left <= 93'600 && left > 93'000);
    }
}

TEST(a_busy_request_waits_as_long_as_it_says) {
    const Daemon daemon(varied_cluster);
    Client client(daemon);
    const Info node{PMIX_HOST, "n0"};
    ASSERT_STATUS(client.allocate({node}), PMIX_SUCCESS);
    ASSERT_STATUS(client.allocate({node, {PMIX_IMMEDIATE, true}}), PMIX_ERR_RESOURCE_BUSY);
    ASSERT_STATUS(client.allocate({node, {PMIX_TIMEOUT, 0.05}}), PMIX_ERR_TIMEOUT);
}

TEST(an_ephemeral_allocation_ends_with_its_namespace) {
    const Daemon daemon(varied_cluster);
    Client first(daemon);
    Client second(daemon);
    ASSERT_STATUS(first.allocate({{PMIX_HOST, "n0"}, {ALLOT_EPHEMERAL, true}}), PMIX_SUCCESS);
    first.kill();
    ASSERT_TEXT(second.allocate({{PMIX_HOST, "n0"}}).text(PMIX_ALLOC_NODE_LIST), "n0");
}

struct Bad {
    InfoArray attributes;
    pmix_status_t status;
    const char* reason;
};

const Bad bad_rows[] = {
    {{{PMIX_ALLOC_NUM_NODES, true}}, PMIX_ERR_BAD_PARAM, "PMIX_ALLOC_NUM_NODES: expected a whole"},
    {{{PMIX_ALLOC_NUM_CPUS, -2}}, PMIX_ERR_BAD_PARAM, "PMIX_ALLOC_NUM_CPUS: must be at least 1"},
    {{{PMIX_HOST, pmix_value_t{PMIX_STRING}}}, PMIX_ERR_BAD_PARAM, "found a null string"},
    {{{PMIX_ALLOC_NODE_LIST, "n[0-"}}, PMIX_ERR_BAD_PARAM, "PMIX_ALLOC_NODE_LIST: "},
    {{{PMIX_ALLOC_NODE_LIST, "n[0-9999999999]"}}, PMIX_ERR_BAD_PARAM, "PMIX_ALLOC_NODE_LIST: "},
    {{{PMIX_HOSTFILE, "/no/such/file"}}, PMIX_ERR_BAD_PARAM, "PMIX_HOSTFILE: '/no/such/file'"},
    {{{PMIX_ALLOC_MEM_SIZE, "4 parsecs"}}, PMIX_ERR_BAD_PARAM, "PMIX_ALLOC_MEM_SIZE: "},
    {{{ALLOT_JOBSPEC, "{\"resources\": ["}}, PMIX_ERR_BAD_PARAM, "allot.jobspec"},
    {{one_cpu, {PMIX_ALLOC_NUM_NODES, 2}}, PMIX_ERR_BAD_PARAM, "1 is too few for 2 nodes"},
    {{group({group({one_cpu})})}, PMIX_ERR_BAD_PARAM, "does not belong inside allot.nodes"},
    {{group({})}, PMIX_ERR_BAD_PARAM, "allot.nodes[0]: asks for nothing"},
    {{}, PMIX_ERR_BAD_PARAM, "asks for nothing"},
    {{one_cpu, {PMIX_ALLOC_QUEUE, "gpus"}}, PMIX_ERR_BAD_PARAM, "did you mean 'gpu'?"},
    {{one_cpu, Info{PMIX_ALLOC_FABRIC_QOS, "gold"}.required()},
     PMIX_ERR_NOT_SUPPORTED,
     "'pmix.alloc.netqos' is required"},
    {{slot({Info{"allot.gpu", 1}.required()})},
     PMIX_ERR_NOT_SUPPORTED,
     "did you mean 'allot.gpus'"},
    {{{PMIX_ALLOC_NUM_NODES, 7}}, PMIX_ERR_OUT_OF_RESOURCE, "node"},
    {{{PMIX_CPUS_PER_PROC, 13}}, PMIX_ERR_OUT_OF_RESOURCE, "core[13]"},
    {{{PMIX_HOST, "n55"}}, PMIX_ERR_OUT_OF_RESOURCE, "n55"},
    // Storage of one reach never stands in for another.
    {{{ALLOT_STORAGE, "200 GB"}}, PMIX_ERR_OUT_OF_RESOURCE, "ssd"},
    {{{PMIX_ALLOC_NUM_NODES, 1}, {ALLOT_STORAGE, "4200 GB"}, on_rack},
     PMIX_ERR_OUT_OF_RESOURCE,
     "ssd"},
};

TEST(bad_input_is_explained_and_changes_nothing) {
    const Daemon daemon(varied_cluster);
    Client client(daemon);
    for (const Bad& bad : bad_rows) {
        InfoArray attributes = bad.attributes;
        const Reply reply = client.allocate(attributes.add(PMIX_ALLOC_REQ_ID, "bad"));
        const std::string reason = client.status_of("bad");
        ASSERT_CONTAINS(reason, bad.reason);
        ck_assert_msg(reply.status == bad.status && reason.starts_with("refused"),
                      "status %d for: %s", reply.status, reason.c_str());
    }
    ASSERT_STATUS(client.allocate({{PMIX_ALLOC_NUM_NODES, 6}, {PMIX_IMMEDIATE, true}}),
                  PMIX_SUCCESS);
}

} // namespace
} // namespace allot::test
