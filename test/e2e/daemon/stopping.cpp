// SIGTERM ends the daemon with 0, whatever its peers are doing.

#include "test/e2e/daemon/stress.hpp"
#include "test/e2e/support/client.hpp"
#include "test/e2e/support/libpmix.hpp"

#include <nlohmann/json.hpp>
#include <pmix_tool.h>

#include <filesystem>
#include <future>
#include <list>

namespace allot::test {
namespace {

const char* const single_node = "{version: 1, nodes: {hosts: n0, cores: 4}}";
const InfoArray one_node{{PMIX_ALLOC_NUM_NODES, 1}};

void wait_for_waiters(const Daemon& daemon, std::size_t count) {
    Client observer(daemon);
    eventually("the requests to wait", [&] {
        return nlohmann::json::parse(observer.ask(ALLOT_QUERY_LIST))["waiting"].size() == count;
    });
}

TEST_ON_EACH_LIBPMIX(it_stops_while_commands_wait) {
    const ScratchFolder temporary;
    Words environment = libpmix;
    environment.push_back("TMPDIR=" + temporary.path());
    Daemon daemon(single_node, {}, environment);
    ck_assert_int_eq(daemon.allot({"alloc", "-N", "1"}).code, 0);
    std::list<Process> waiters;
    while (waiters.size() < 4)
        waiters.emplace_back(daemon.launch("allot", {"alloc", "-N", "1"}));
    wait_for_waiters(daemon, waiters.size());

    ck_assert_int_eq(daemon.stop(), 0);
    for (Process& waiter : waiters)
        ck_assert_int_eq(waiter.wait().code, 8);
    ck_assert(std::filesystem::is_empty(temporary.path()));
}

/// The server starts as a scheduler, and stops because there is no PRRTE.
TEST_ON_EACH_LIBPMIX(a_scheduler_leaves_no_contact_file) {
    const ScratchFolder temporary;
    const ScratchFolder runtime;
    Words environment = libpmix;
    environment.insert(environment.end(), {"TMPDIR=" + temporary.path(), "PMIX_MCA_psec=native",
                                           "ALLOT_RUNTIME_DIR=" + runtime.path()});
    const Finished end =
        Process({{build_path("allotd"), "--attach", "/no/such/file"}, environment}).wait();
    if (!libpmix.empty())
        ASSERT_CONTAINS(end.err, "/no/such/file");
    ck_assert(std::filesystem::is_empty(temporary.path()));
}

/// PMIx's blocking call would hang if the connection closed before the reply came.
TEST(a_blocking_call_is_answered_before_the_daemon_goes) {
    Daemon daemon(single_node);
    ck_assert_int_eq(daemon.allot({"alloc", "-N", "1"}).code, 0);
    setenv("PMIX_MCA_psec", "native", 1);
    const InfoArray settings{{PMIX_SERVER_URI, daemon.uri()}};
    pmix_proc_t self{};
    ck_assert_int_eq(PMIx_tool_init(&self, settings.data(), settings.size()), PMIX_SUCCESS);

    std::future<pmix_status_t> status = std::async(std::launch::async, [] {
        pmix_info_t* answer = nullptr;
        std::size_t size = 0;
        return PMIx_Allocation_request(PMIX_ALLOC_NEW, one_node.data(), one_node.size(), &answer,
                                       &size);
    });
    eventually("the request to wait",
               [&] { return daemon.allot({"status"}).out.find("WAITED") != std::string::npos; });
    ck_assert_int_eq(daemon.stop(), 0);
    ck_assert_int_eq(status.get(), PMIX_ERR_UNREACH);
}

TEST_ON_EACH_LIBPMIX(it_stops_while_tools_are_leaving) {
    Daemon daemon(single_node, {}, libpmix);
    std::list<Client> clients;
    while (clients.size() < 8)
        clients.emplace_back(daemon);
    daemon.process().pause();
    clients.clear();
    daemon.process().signal(SIGTERM);
    ck_assert_int_eq(daemon.stop(SIGCONT), 0);
}

/// Requests wait, queries pour in before and after the signal, and a command is connecting.
void stop_under_load(Daemon& daemon, Dice& dice) {
    Client waiter(daemon);
    Client asker(daemon);
    ASSERT_STATUS(waiter.allocate({{PMIX_ALLOC_NUM_NODES, 1}, {ALLOT_EPHEMERAL, true}}),
                  PMIX_SUCCESS);
    std::vector<Client::Ticket> waiting{waiter.send(PMIX_ALLOC_NEW, one_node)};
    const Process command(daemon.launch("allot", {"status"}));

    const auto moment =
        std::chrono::steady_clock::now() + std::chrono::microseconds(dice.between(0, 40'000));
    const auto keep_asking = [&] {
        asker.post_query({ALLOT_QUERY_INVENTORY});
        asker.query(ALLOT_QUERY_LIST);
    };
    while (std::chrono::steady_clock::now() < moment) {
        waiting.push_back(waiter.post(PMIX_ALLOC_NEW, one_node));
        keep_asking();
    }
    for (int query = dice.between(0, 50); query > 0; --query)
        asker.post_query({ALLOT_QUERY_LIST});
    daemon.process().signal(SIGTERM);
    for (int turn = dice.between(0, 50); turn > 0; --turn)
        keep_asking();

    const int code = daemon.stop();
    ck_assert_msg(code == 0, "allotd ended with %d: %.1500s", code, daemon.log().c_str());
    for (const Client::Ticket ticket : waiting)
        ASSERT_STATUS(waiter.wait(ticket), PMIX_ERR_UNREACH);
}

TEST_ON_EACH_LIBPMIX(it_stops_at_any_moment_under_load) {
    for (std::int64_t round = 0; round < setting("ALLOT_STOP_ROUNDS", 5); ++round) {
        Dice dice(round);
        Words flags{"--quiet"};
        if (dice.one_in(4))
            flags.insert(flags.end(), {"--state", "@state.db"});
        Daemon daemon(single_node, flags, libpmix);
        stop_under_load(daemon, dice);
    }
}

} // namespace
} // namespace allot::test
