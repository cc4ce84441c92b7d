// Every query, asked by one client about what another holds.

#include "matcher/text/words.hpp"
#include "test/e2e/support/client.hpp"

namespace allot::test {
namespace {

const std::string queried_cluster = R"(
version: 1
name: c
racks:
  names: rack0
  rabbits:
    ssd: {size: 100 GB}
  nodes:
    hosts: n[0-1]
    cores: 4
    gpus: 2
    memory: 16 GB
    nics: {fabric: infiniband, bandwidth: 200000}
queues:
  batch: {default: true}
  debug: {requires: "host:n1", max_nodes: 1, max_time: 600}
)";

/// Allocation 1 has half of n0, and request 2 waits for both nodes.
struct Scene {
    Scene() {
        holder.allocate({{PMIX_ALLOC_REQ_ID, "held"},
                         {PMIX_ALLOC_TIME, 100'000},
                         {PMIX_STORAGE_ACCESSIBILITY, "rack"},
                         {ALLOT_STORAGE, 1024},
                         {PMIX_ALLOC_NODE_LIST, "n0"},
                         {PMIX_ALLOC_NUM_CPUS, 2},
                         {ALLOT_GPUS, 1},
                         {PMIX_ALLOC_MEM_SIZE, 4096}});
        asker.send(PMIX_ALLOC_NEW, {{PMIX_ALLOC_REQ_ID, "next"}, {PMIX_ALLOC_NUM_NODES, 2}});
    }

    const Daemon daemon{queried_cluster};
    Client holder{daemon};
    Client asker{daemon};
};

const InfoArray first_id{{PMIX_ALLOC_ID, "1"}};

struct Row {
    const char* key;
    InfoArray qualifiers;
    const char* text;
};

const Row rows[] = {
    {PMIX_QUERY_ALLOC_STATUS, first_id,
     "granted: allocation 1 has 1 node, 2 cores, 1 GPU for another 1d"},
    {PMIX_QUERY_ALLOC_STATUS, {{PMIX_ALLOC_REQ_ID, "next"}}, "; estimated start in 1d"},
    {PMIX_QUERY_ALLOC_STATUS, {{PMIX_ALLOC_ID, 2}}, "pending: "},
    {ALLOT_QUERY_SLOTS, first_id,
     R"("node":"n0","cpus":"0-1","cpuset":"0-1","gpus":"0","memory_mib":4096)"},
    {ALLOT_QUERY_R, first_id, R"("children":{"core":"0-1","gpu":"0"})"},
    {ALLOT_QUERY_LIST, {}, R"("id":1,"state":"granted","name":"held")"},
    {ALLOT_QUERY_LIST, {}, R"("nodes":"n0","node_count":1,"cores":2,"gpus":1,"lent":null)"},
    {ALLOT_QUERY_LIST,
     {{PMIX_ALLOC_ID, "2"}},
     R"("allocations":[],"waiting":[{"id":2,"directive":"new")"},
    {ALLOT_QUERY_STATE, {}, R"("allocations":[{"id":1,"name":"held","placement":)"},
    {ALLOT_QUERY_INVENTORY, {}, R"("each":{"cores":4,)"},
    {ALLOT_QUERY_INVENTORY,
     {},
     R"("gpus":3,"memory_mib":28672},"free_by_host":[{"hosts":"n1","cores":4,)"},
    {ALLOT_QUERY_INVENTORY,
     {},
     R"("mib":16384}],"nics":[{"name":"nic0","fabric":"infiniband","bandwidth_mbit_s":200000}])"},
    {ALLOT_QUERY_EXPLAIN,
     {{PMIX_ALLOC_NUM_NODES, 1}, {PMIX_ALLOC_TIME, 5}},
     R"({"verdict":"granted","status":0,"reason":"it fits now","nodes":"n1","jobspec":{)"},
    {ALLOT_QUERY_EXPLAIN,
     {{PMIX_ALLOC_NUM_NODES, 1}},
     R"("busy","status":-28,"reason":"what it needs is kept for request 2)"},
    {ALLOT_QUERY_EXPLAIN, {{PMIX_ALLOC_NUM_NODES, 3}}, R"({"verdict":"impossible",)"},
    {ALLOT_QUERY_EXPLAIN, {{PMIX_ALLOC_NUM_NODES, "many"}}, R"({"verdict":"invalid",)"},
    {PMIX_QUERY_QUEUE_LIST, {}, "batch,debug"},
    {PMIX_QUERY_QUEUE_STATUS, {{PMIX_ALLOC_QUEUE, "batch"}}, "1 granted, 1 pending; the default"},
    {PMIX_QUERY_STORAGE_LIST, {}, "/c/rack0/rabbit0/ssd0"},
    {PMIX_STORAGE_CAPACITY_LIMIT, {{PMIX_STORAGE_ID, "/c/rack0/rabbit0/ssd0"}}, "102400"},
};

TEST(each_text_says_what_is_so) {
    Scene scene;
    for (const Row& entry : rows)
        ASSERT_CONTAINS(scene.asker.ask(entry.key, entry.qualifiers), entry.text);
    ASSERT_STATUS(scene.asker.query(PMIX_QUERY_ALLOC_STATUS, {{PMIX_ALLOC_ID, "3"}}),
                  PMIX_ERR_NOT_FOUND);
}

const pmix_info_t& found(const Reply& reply, std::string_view key) {
    const pmix_info_t* info = reply.find(key);
    ck_assert_msg(info != nullptr, "no %s", std::string(key).c_str());
    return *info;
}

TEST(the_standards_queries_answer_in_its_types) {
    Scene scene;
    Client& asker = scene.asker;
    for (const InfoArray& which : {first_id, InfoArray{}}) {
        const Reply reply = asker.query(PMIX_TIME_REMAINING, which);
        const pmix_value_t& left = found(reply, PMIX_TIME_REMAINING).value;
        ck_assert(left.type == PMIX_UINT32 && left.data.uint32 > 99'000 &&
                  left.data.uint32 <= 100'000);
    }

    for (const auto& [key, gib] :
         {std::pair{PMIX_STORAGE_CAPACITY_USED, 1}, {"pmix.strg.caplim", 100}}) {
        const Reply reply = asker.query(key, {{PMIX_STORAGE_ID, "rack0"}});
        const pmix_value_t& bytes = found(reply, key).value;
        ck_assert(bytes.type == PMIX_DOUBLE && bytes.data.dval == gib * 1024.0 * 1024 * 1024);
    }

    const Reply queues = asker.query(PMIX_QUERY_QUEUE_STATUS);
    ASSERT_TEXT(read_text(*find_info(read_infos(found(queues, PMIX_QUERY_QUEUE_STATUS)), "debug")),
                "0 granted, 0 pending; nodes: host:n1; max_nodes 1; max_time 10m");

    for (const InfoArray& which : {first_id, InfoArray{}}) {
        const Reply reply = asker.query("pmix.query.allc", which);
        const Infos nodes = read_infos(found(reply, "pmix.query.allc"));
        ck_assert_int_eq(nodes.size(), which.empty() ? 2 : 1);
        ASSERT_TEXT(key_of(nodes[0]), PMIX_NODE_INFO);
        const Infos node = read_infos(nodes[0]);
        ASSERT_TEXT(key_of(node[0]), PMIX_HOSTNAME);
        ASSERT_TEXT(read_text(node[0]), "n0");
        ASSERT_TEXT(read_text(*find_info(node, PMIX_ALLOC_CPU_LIST)),
                    which.empty() ? "0-3" : "0-1");
    }
}

TEST(every_key_that_is_listed_is_answered) {
    Scene scene;
    const std::string keys = scene.asker.ask(PMIX_QUERY_SUPPORTED_KEYS);
    ASSERT_CONTAINS(keys, ALLOT_QUERY_INVENTORY);
    for (const std::string_view key : split(keys, ','))
        if (key.starts_with("allot.") || key.starts_with("pmix.strg") ||
            key.starts_with("pmix.query"))
            found(scene.asker.query(std::string(key), first_id), key);
}

TEST(a_query_that_cannot_be_answered_says_how) {
    Scene scene;
    Client& asker = scene.asker;
    ASSERT_STATUS(asker.query(ALLOT_QUERY_SLOTS), PMIX_ERR_BAD_PARAM);
    ASSERT_STATUS(asker.query(ALLOT_QUERY_SLOTS, {{PMIX_ALLOC_ID, "2"}}), PMIX_ERR_NOT_FOUND);
    ASSERT_STATUS(asker.query(ALLOT_QUERY_LIST, {Info("no.such", 1).required()}),
                  PMIX_ERR_NOT_SUPPORTED);
    ASSERT_STATUS(asker.query(PMIX_STORAGE_CAPACITY_USED, {{PMIX_STORAGE_ID, "n0"}}),
                  PMIX_ERR_NOT_FOUND);
    const Reply both = asker.query_keys({PMIX_QUERY_QUEUE_LIST, ALLOT_QUERY_R}, first_id);
    found(both, PMIX_QUERY_QUEUE_LIST);
    found(both, ALLOT_QUERY_R);
}

} // namespace
} // namespace allot::test
