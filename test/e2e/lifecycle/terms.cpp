// When a request is served and whose it is, through real PMIx clients and commands.

#include "attrs/keys.hpp"
#include "test/e2e/support/client.hpp"

#include <nlohmann/json.hpp>

namespace allot::test {
namespace {

using Json = nlohmann::json;

const std::string gpu_cluster = "{version: 1, nodes: {hosts: 'n[0-3]', cores: 4, gpus: 1}}";
const Info one_node{PMIX_ALLOC_NUM_NODES, 1};
const Info all_nodes{PMIX_ALLOC_NUM_NODES, 4};

std::string id_of(const Reply& grant) {
    ASSERT_STATUS(grant, PMIX_SUCCESS);
    return grant.text(PMIX_ALLOC_ID);
}

TEST(keys_that_are_passed_over_are_in_the_answer_and_the_log) {
    const Daemon daemon(gpu_cluster);
    Client client(daemon);
    const Reply grant = client.allocate({one_node, {"allot.gpu", 1}, {PMIX_USERID, 4711U}});
    ASSERT_TEXT(grant.text(ALLOT_IGNORED), "allot.gpu," PMIX_USERID);
    eventually("the log", [&] { return daemon.log().find("allot.gpu") != std::string::npos; });
    ASSERT_STATUS(client.request(PMIX_ALLOC_RELEASE, grant.infos), PMIX_SUCCESS);
}

TEST(a_request_waits_for_its_begin_time_and_says_so) {
    const Daemon daemon(gpu_cluster);
    Client client(daemon);
    client.send(PMIX_ALLOC_NEW, {one_node, {key_begin, "now+1hour"}, {ALLOT_WATCH, true}});
    const Reply event = client.next_event();
    ASSERT_STATUS(event, ALLOT_EVENT_WAITING);
    ck_assert_double_eq_tol(std::stod(event.text(PMIX_TIME_REMAINING)), 3600, 300);
    ASSERT_CONTAINS(daemon.allot({"status"}).out, "BEGIN");
    ASSERT_STATUS(client.allocate({one_node, {key_begin, "+0.1s"}}), PMIX_SUCCESS);
}

TEST(a_dependency_is_met_by_a_release) {
    const Daemon daemon(gpu_cluster);
    Client client(daemon);
    const std::string first = id_of(client.allocate({one_node}));
    const Client::Ticket second = client.send(PMIX_ALLOC_NEW, {one_node, {key_dependency, first}});
    ck_assert(!client.answered(second));
    ASSERT_CONTAINS(daemon.allot({"status"}).out, "AFTER");
    client.release(first);
    ASSERT_STATUS(client.wait(second), PMIX_SUCCESS);
}

TEST(a_request_waits_on_without_its_command_across_a_restart) {
    Daemon daemon(gpu_cluster, {"--state", "@state.db"});
    daemon.allot({"alloc", "-N", "4"});
    const Finished asked = daemon.allot({"alloc", "-N", "2", "--no-wait", "--json"});
    ck_assert_int_eq(asked.code, 0);
    ASSERT_CONTAINS(asked.out, R"({"status":"pending","id":"2.)");
    ASSERT_CONTAINS(daemon.allot({"alloc", "-N", "1", "--no-wait"}).err, "request 3 is waiting");
    ASSERT_CONTAINS(daemon.allot({"cancel", "3"}).out, "cancelled");
    daemon.stop();
    daemon.start();
    daemon.allot({"release", "1"});
    ASSERT_CONTAINS(daemon.allot({"release", "2", "-N", "1"}).out, "allocation 2 has 1 node");
}

TEST(a_higher_priority_takes_the_key_and_preempts) {
    const Daemon daemon(gpu_cluster, {"--grace", "0"});
    Client low(daemon);
    low.allocate({all_nodes, {key_preemptible, true}});
    ASSERT_STATUS(low.allocate({one_node, {ALLOT_PRIORITY, 5}}), PMIX_ERR_NO_PERMISSIONS);
    ASSERT_CONTAINS(daemon.allot({"status"}).out, "preemptible");
    ck_assert_int_eq(daemon.allot({"alloc", "-N", "1", "--priority", "5"}).code, 0);
    ASSERT_STATUS(low.next_event(), ALLOT_EVENT_PREEMPTED);
    ASSERT_CONTAINS(daemon.allot({"status"}).out, "PRIORITY");
}

TEST(an_elastic_allocation_shrinks_and_is_offered_more) {
    const Daemon daemon(gpu_cluster);
    Client elastic(daemon);
    Client other(daemon);
    const Reply grant = elastic.allocate({{PMIX_ALLOC_NUM_NODES, "2-16"}, {ALLOT_ELASTIC, true}});
    ASSERT_TEXT(grant.text(PMIX_ALLOC_NUM_NODES), "4");
    const Client::Ticket waiting = other.send(PMIX_ALLOC_NEW, {one_node});
    const Reply shrink = elastic.next_event();
    ASSERT_STATUS(shrink, ALLOT_EVENT_SHRINK);
    ASSERT_TEXT(shrink.text(PMIX_ALLOC_NUM_NODES), "1");
    elastic.release(id_of(grant), {{PMIX_ALLOC_NODE_LIST, "n1"}});
    const Reply served = other.wait(waiting);
    ASSERT_TEXT(served.text(PMIX_ALLOC_NODE_LIST), "n1");
    other.release(id_of(served));
    ASSERT_STATUS(elastic.next_event(), ALLOT_EVENT_OFFER);
}

TEST(a_target_owns_the_allocation_and_passes_nothing_on) {
    const Daemon daemon(gpu_cluster);
    Client asker(daemon);
    Client target(daemon);
    asker.allocate(
        {{PMIX_ALLOC_NUM_NODES, 2}, {key_target, target.nspace()}, {key_inheritance, 1}});
    ASSERT_STATUS(target.request(PMIX_ALLOC_RELEASE, {one_node}), PMIX_SUCCESS);
    target.kill();
    eventually("its end", [&] { return asker.ask("pmix.qry.aslots") == "16"; });
}

TEST(only_a_shared_allocation_is_open_to_other_namespaces) {
    const Daemon daemon(gpu_cluster);
    Client owner(daemon);
    Client other(daemon);
    owner.allocate({one_node});
    owner.allocate({one_node, {key_share, true}});
    ASSERT_STATUS(other.request(PMIX_ALLOC_RELEASE, {{PMIX_SESSION_ID, 1U}}),
                  PMIX_ERR_NO_PERMISSIONS);
    ASSERT_STATUS(other.request(PMIX_ALLOC_RELEASE, {{PMIX_SESSION_ID, 2U}}), PMIX_SUCCESS);
}

TEST(a_request_id_names_an_allocation) {
    const Daemon daemon(gpu_cluster);
    Client client(daemon);
    client.allocate({one_node, {PMIX_ALLOC_REQ_ID, "a"}});
    client.allocate({one_node, {PMIX_ALLOC_REQ_ID, "b"}});
    const Reply grown = client.request(PMIX_ALLOC_EXTEND, {one_node, {PMIX_ALLOC_REQ_ID, "a"}});
    ASSERT_TEXT(grown.text(PMIX_ALLOC_NODE_LIST), "n0,n2");
}

TEST(a_job_step_takes_idle_slots_and_is_listed) {
    const Daemon daemon(gpu_cluster);
    Client client(daemon);
    const Info id{PMIX_ALLOC_ID, id_of(client.allocate({{PMIX_NUM_SLOTS, 3}}))};
    const Reply step =
        client.request(ALLOT_START_STEP, {id, {PMIX_NUM_SLOTS, 2}, {ALLOT_COMMAND, "./solver"}});
    ck_assert_uint_eq(Json::parse(step.text(ALLOT_QUERY_SLOTS)).size(), 2);
    ASSERT_TEXT(client.ask("pmix.qry.aslots", {id}), "1");
    ASSERT_CONTAINS(daemon.allot({"status"}).out, "./solver");
    ASSERT_STATUS(client.request(ALLOT_END_STEP, {{ALLOT_STEP, step.text(ALLOT_STEP)}}),
                  PMIX_SUCCESS);
    ASSERT_TEXT(client.ask("pmix.qry.aslots", {id}), "3");
}

TEST(a_defined_block_is_granted) {
    const Daemon daemon(gpu_cluster);
    Client client(daemon);
    const Info name{key_block, "pair"};
    ASSERT_STATUS(client.allocate({name}), PMIX_ERR_NOT_FOUND);
    ASSERT_STATUS(
        client.request(ALLOT_CHANGE_BLOCK,
                       {name, {ALLOT_BLOCK_DIRECTIVE, 1}, {ALLOT_BLOCK_UNITS, "core=2, GPU=1"}}),
        PMIX_SUCCESS);
    ASSERT_STATUS(client.query("pmix.qry.resdef", {{"pmix.resblkname", "pair"}}), PMIX_SUCCESS);
    ASSERT_TEXT(client.allocate({name, {key_block_count, 2}}).text(PMIX_ALLOC_NUM_CPU_LIST), "2,2");
}

} // namespace
} // namespace allot::test
