#include "test/e2e/support/client.hpp"

#include <filesystem>

namespace allot::test {
namespace {

const char* const two_nodes = "{version: 1, nodes: {hosts: 'n[0-1]', cores: 4}}";
const InfoArray one_node{{PMIX_ALLOC_NUM_NODES, 1}, {PMIX_IMMEDIATE, true}};

TEST(each_decision_is_logged) {
    const Daemon daemon(two_nodes);
    Client client(daemon);
    const std::string id = client.allocate({{PMIX_ALLOC_NUM_NODES, 2}}).text(PMIX_ALLOC_ID);
    ASSERT_STATUS(client.allocate(one_node), PMIX_ERR_RESOURCE_BUSY);
    ASSERT_STATUS(client.release(id), PMIX_SUCCESS);
    for (const char* line :
         {"ready at allotd-", "granted: allocation 1", "refused: ", "released: "})
        eventually(line, [&] { return daemon.log().find(line) != std::string::npos; });
}

TEST(quiet_logs_no_decision) {
    Daemon daemon(two_nodes, {"--quiet"});
    ASSERT_STATUS(Client(daemon).allocate(one_node), PMIX_SUCCESS);
    daemon.stop();
    ASSERT_TEXT(daemon.log(), "");
}

const std::vector<int> stops{SIGTERM, SIGINT, SIGKILL};

TEST_ROWS(no_caller_outwaits_the_daemon, stops.size()) {
    Daemon daemon(two_nodes);
    Client client(daemon);
    ASSERT_STATUS(client.allocate(one_node), PMIX_SUCCESS);
    const Client::Ticket waiting = client.send(PMIX_ALLOC_NEW, {{PMIX_ALLOC_NUM_NODES, 2}});

    const bool is_clean = stops[row] != SIGKILL;
    ck_assert_int_eq(daemon.stop(stops[row]), is_clean ? 0 : 128 + SIGKILL);
    ck_assert_int_eq(std::filesystem::exists(daemon.folder().path("uri")), !is_clean);
    ASSERT_STATUS(client.wait(waiting), PMIX_ERR_UNREACH);
    ASSERT_STATUS(client.next_event(), PMIX_ERR_LOST_CONNECTION);
    ASSERT_STATUS(client.allocate(one_node), PMIX_ERR_UNREACH);
    ASSERT_STATUS(client.query(ALLOT_QUERY_LIST), PMIX_ERR_UNREACH);
    ASSERT_CONTAINS(daemon.allot({"status"}).err, "allotd is not running");
}

TEST(a_reload_keeps_allocations_and_serves_waiters) {
    Daemon daemon(two_nodes);
    Client client(daemon);
    const std::string id = client.allocate({{PMIX_ALLOC_NUM_NODES, 2}}).text(PMIX_ALLOC_ID);
    const Client::Ticket waiting = client.send(PMIX_ALLOC_NEW, {{PMIX_ALLOC_NUM_NODES, 1}});
    ck_assert(daemon.reload("{version: 1, nodes: {hosts: 'm0,n[0-1]', cores: 4}}"));
    ASSERT_TEXT(client.wait(waiting).text(PMIX_ALLOC_NODE_LIST), "m0");

    ck_assert(daemon.reload("{version: 1, nodes: {hosts: 'm0,n0', cores: 4}}"));
    ASSERT_CONTAINS(daemon.log(), "warning: allocation 1 is kept, but the cluster no longer has");
    ASSERT_STATUS(client.allocate(one_node), PMIX_ERR_RESOURCE_BUSY);
    ASSERT_STATUS(client.release(id), PMIX_SUCCESS);
    ASSERT_TEXT(client.allocate(one_node).text(PMIX_ALLOC_NODE_LIST), "n0");
}

const Words bad_clusters{"", "{version: 1, nodes: {hosts: 'n[0-", "{version: 1, nodez: []}"};

TEST_ROWS(a_bad_reload_changes_nothing, bad_clusters.size()) {
    Daemon daemon(two_nodes);
    Client client(daemon);
    ASSERT_TEXT(client.allocate(one_node).text(PMIX_ALLOC_NODE_LIST), "n0");
    ck_assert(!daemon.reload(bad_clusters[row]));
    ASSERT_CONTAINS(daemon.log(),
                    "error: kept the old cluster: " + daemon.folder().path("cluster"));
    ASSERT_TEXT(client.allocate(one_node).text(PMIX_ALLOC_NODE_LIST), "n1");
}

TEST(a_second_daemon_leaves_the_first_alone) {
    Daemon daemon(two_nodes, {"--state", "@state.db"});
    const std::string state = daemon.folder().path("state.db");
    ck_assert_int_eq(daemon.allot({"alloc", "-N", "1"}).code, 0);

    const Finished plain = Process(daemon.launch("allotd", {})).wait();
    ck_assert_int_eq(plain.code, 1);
    ASSERT_CONTAINS(plain.err, "running already");
    const auto rival = [&](Words flags) {
        flags.insert(flags.end(), {"--uri-file", daemon.folder().path("uri")});
        const Finished run = Process(daemon.launch("allotd", flags)).wait();
        ck_assert_int_eq(run.code, 2);
        return run.err;
    };
    ASSERT_CONTAINS(rival({"--state", state}), state + " is in use by another allotd");
    ASSERT_CONTAINS(rival({"--no-state", "--cluster", daemon.folder().path("run/../cluster")}),
                    "cluster is in use by another allotd");

    ASSERT_TEXT(contents(daemon.folder().path("uri")), daemon.uri() + "\n");
    ASSERT_CONTAINS(daemon.allot({"alloc", "-N", "1"}).err, "allocation 2 has 1 node (n1)");
    daemon.stop(SIGKILL);
    daemon.start();
    ASSERT_TEXT(daemon.allot({"release", "1"}).out, "allocation 1 has ended\n");
}

TEST(a_state_file_that_another_host_has_claimed_is_refused) {
    Daemon daemon(two_nodes, {"--state", "@state.db"});
    const std::string link = daemon.folder().path("state.db.host");
    ck_assert(std::filesystem::is_symlink(link));
    daemon.stop();
    std::filesystem::create_symlink("elsewhere", link);
    const Finished run =
        Process(daemon.launch("allotd", {"--state", daemon.folder().path("state.db")})).wait();
    ASSERT_CONTAINS(run.err,
                    "in use by an allotd on 'elsewhere'; if that has died, remove " + link);
    ck_assert(std::filesystem::remove(link));
    daemon.start();
}

TEST_ROWS(the_state_is_kept_unless_that_is_declined, 2) {
    const bool declines = row == 1;
    Daemon daemon(two_nodes, declines ? Words{"--no-state"} : Words{});
    daemon.allot({"alloc", "-N", "1"});
    daemon.stop(SIGKILL);
    daemon.start();
    ASSERT_CONTAINS(daemon.allot({"alloc", "-N", "1"}).err,
                    declines ? "allocation 1 has 1 node (n0)" : "allocation 2 has 1 node (n1)");
}

TEST(a_logout_takes_neither_the_state_nor_the_key_nor_the_claim) {
    const ScratchFolder home;
    const ScratchFolder session;
    Daemon daemon(two_nodes, {},
                  {"ALLOT_RUNTIME_DIR=", "XDG_STATE_HOME=", "HOME=" + home.path(),
                   "XDG_RUNTIME_DIR=" + session.path()});
    daemon.allot({"alloc", "-N", "1"});
    ck_assert_int_eq(daemon.allot({"drain", "n1"}).code, 0);
    std::filesystem::remove_all(session.path("allot"));

    const Words same{"--cluster", daemon.folder().path("cluster")};
    ASSERT_CONTAINS(Process(daemon.launch("allotd", same)).wait().err, "in use by another allotd");
    const Words undrain{"undrain",    "n1",         "--server",
                        daemon.uri(), "--key-file", home.path(".local/state/allot/key")};
    ck_assert_int_eq(daemon.allot(undrain).code, 0);
    daemon.stop();
    daemon.start();
    ASSERT_TEXT(daemon.allot({"release", "1"}).out, "allocation 1 has ended\n");
}

TEST(a_step_keeps_its_slots_across_a_crash_and_can_be_taken_over) {
    Daemon daemon(two_nodes);
    std::string id;
    {
        Client client(daemon);
        id = client.allocate({{PMIX_ALLOC_NUM_NODES, 2}}).text(PMIX_ALLOC_ID);
        ASSERT_TEXT(client.request(ALLOT_START_STEP, {}).text(ALLOT_STEP), "1");
        daemon.stop(SIGKILL);
    }
    daemon.start();
    Client client(daemon);
    ASSERT_STATUS(client.request(ALLOT_START_STEP, {{PMIX_ALLOC_ID, id}}), PMIX_ERR_RESOURCE_BUSY);
    ASSERT_STATUS(client.request(ALLOT_START_STEP, {{ALLOT_STEP, 1}}), PMIX_SUCCESS);
    ASSERT_STATUS(client.request(ALLOT_END_STEP, {{ALLOT_STEP, 1}, {PMIX_EXIT_CODE, 3}}),
                  PMIX_SUCCESS);
    ASSERT_STATUS(client.release(id), PMIX_SUCCESS);
    ASSERT_CONTAINS(daemon.allot({"alloc", "-N", "1", "--after", "1"}).err, "did not succeed");
}

struct BadStart {
    Words flags;
    const char* message;
};

const std::vector<BadStart> bad_starts{
    {{"--cluster", "/no/such/file"}, "/no/such/file"},
    {{"--grace", "soon"}, "grace"},
    {{"--user-max-nodes", "-1"}, "user-max-nodes"},
    {{"--state", "/no/such/folder/state"}, "cannot claim the state file /no/such/folder/state"},
    {{"--state", "state", "--no-state"}, "--no-state contradicts --state"},
    {{"--insecure"}, "--insecure is for --listen"},
    {{"--port", "70000"}, "--port must be"},
    {{"--listen", "no-such-nic"}, "cannot listen on 'no-such-nic'"},
    {{"--listen", "127.0.0.2/32"}, "this machine has lo (127.0.0.1)"},
    {{"--uri-file", "/no/such/folder/uri"}, "cannot write /no/such/folder/uri"},
};

TEST_ROWS(a_bad_flag_is_named, bad_starts.size()) {
    Daemon daemon(two_nodes);
    daemon.stop();
    const Finished run = Process(daemon.launch("allotd", bad_starts[row].flags)).wait();
    ASSERT_CONTAINS(run.err, bad_starts[row].message);
    ck_assert_msg(run.code == 1 || run.code == 2, "ended with %d", run.code);
    ck_assert(!std::filesystem::exists(daemon.folder().path("run/uri")));
}

} // namespace
} // namespace allot::test
