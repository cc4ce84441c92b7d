// Peers that are silent, slow, stopped or dead delay no other, and do not grow the daemon.

#include "test/e2e/support/client.hpp"
#include "test/e2e/support/libpmix.hpp"
#include "test/e2e/support/sockets.hpp"
#include "tools/process/environment.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/resource.h>

#include <filesystem>

namespace allot::test {
namespace {

using process::Descriptor;

const char* const two_nodes = "{version: 1, nodes: {hosts: 'n[0-1]', cores: 4}}";
const InfoArray one_node{{PMIX_ALLOC_NUM_NODES, 1}, {PMIX_IMMEDIATE, true}};

bool is_untouched(const Descriptor& connection) {
    pollfd wanted{connection.get(), POLLIN};
    return poll(&wanted, 1, 0) == 0;
}

std::ptrdiff_t open_files(Daemon& daemon) {
    const std::filesystem::directory_iterator files(
        fmt::format("/proc/{}/fd", daemon.process().pid()));
    return std::distance(files, {});
}

std::size_t peak_memory_mib(Daemon& daemon) {
    const std::string status = contents(fmt::format("/proc/{}/status", daemon.process().pid()));
    return std::stoul(status.substr(status.find("VmHWM:") + sizeof "VmHWM:")) >> 10;
}

/// Its list of queues is a reply of 1 MB that costs the daemon little.
std::string many_queues() {
    nlohmann::json cluster{{"version", 1}, {"nodes", {{"hosts", "n0"}, {"cores", 4}}}};
    for (int queue = 0; queue < 4000; ++queue)
        cluster["queues"][fmt::format("q{:0249}", queue)] = {{"default", queue == 0}};
    return cluster.dump();
}

/// Leaves the client stopped, with that many queries sent and no reply read.
std::vector<Client::Ticket> ask_and_stop(Daemon& daemon, Client& client, std::size_t queries) {
    daemon.process().pause();
    std::vector<Client::Ticket> tickets{client.post_query({PMIX_QUERY_QUEUE_LIST})};
    eventually("the first query", [&] { return unread_bytes(daemon) > 0; });
    const std::size_t size_of_one = unread_bytes(daemon);
    while (tickets.size() < queries)
        tickets.push_back(client.post_query({PMIX_QUERY_QUEUE_LIST}));
    eventually("all queries", [&] { return unread_bytes(daemon) == queries * size_of_one; });
    client.process().pause();
    daemon.process().signal(SIGCONT);
    eventually("the daemon to take them", [&] { return unread_bytes(daemon) == 0; });
    return tickets;
}

TEST_UNLESS(the_other_releases_of_libpmix_are_really_loaded,
            lacks_variable("ALLOT_OMPI5", lacks_variable("ALLOT_PMIX6", ""))) {
    const Words version{build_path("allotd"), "--version"};
    ASSERT_CONTAINS(Process({version, libpmix_in("ALLOT_OMPI5")}).wait().out, "OpenPMIx 5.");
    ASSERT_CONTAINS(Process({version, libpmix_in("ALLOT_PMIX6")}).wait().out, "OpenPMIx 6.");
}

/// The others are served while the slow ones are still connected, so they did not wait for those
/// to time out.
TEST_ON_EACH_LIBPMIX(peers_that_greet_slowly_or_never_delay_nobody) {
    const Daemon daemon(two_nodes, {}, libpmix);
    Client earlier(daemon);
    const std::string greeting = greeting_for(daemon);
    const std::vector<std::size_t> sizes{0, 0, 0, 1, 16, greeting.size() - 1};
    std::vector<Descriptor> slow;
    for (const std::size_t size : sizes)
        send_bytes(slow.emplace_back(connect_to(daemon)), greeting.substr(0, size));

    ASSERT_STATUS(earlier.allocate(one_node), PMIX_SUCCESS);
    ck_assert_int_eq(daemon.allot({"status"}).code, 0);
    for (std::size_t index = 0; index < slow.size(); ++index) {
        ck_assert(is_untouched(slow[index]));
        send_bytes(slow[index], greeting.substr(sizes[index]));
        ck_assert(!receive_bytes(slow[index]).empty());
    }
}

TEST_ON_EACH_LIBPMIX(a_peer_that_stops_within_a_message_delays_nobody) {
    const Daemon daemon(two_nodes, {}, libpmix);
    const std::string greeting = greeting_for(daemon);
    const auto header_promising = [](char first_byte_of_size) {
        std::string header(16, '\0');
        header[8] = first_byte_of_size;
        return header;
    };
    const Descriptor stopped = connect_to(daemon);
    send_bytes(stopped, greeting + header_promising(1) + "the first bytes of 16 MiB");
    const Descriptor greedy = connect_to(daemon);
    send_bytes(greedy, greeting + header_promising(0x7f));
    eventually("the peer that promised 2 GB to be dropped",
               [&] { return receive_bytes(greedy).empty(); });
    ASSERT_STATUS(Client(daemon).allocate(one_node), PMIX_SUCCESS);
}

TEST_ON_EACH_LIBPMIX(silent_peers_cannot_use_up_the_descriptors) {
    Daemon daemon(two_nodes, {}, libpmix);
    const rlim_t few = open_files(daemon) + 20;
    const rlimit limit{few, few};
    ck_assert_int_eq(prlimit(daemon.process().pid(), RLIMIT_NOFILE, &limit, nullptr), 0);
    std::vector<Descriptor> silent;
    while (silent.size() < 100)
        silent.push_back(connect_to(daemon));
    ASSERT_STATUS(Client(daemon).allocate(one_node), PMIX_SUCCESS);
    ck_assert(!is_untouched(silent.front()) && is_untouched(silent.back()));
}

TEST_ON_EACH_LIBPMIX(tools_that_die_while_they_connect_leave_nothing_open) {
    Daemon daemon(two_nodes, {}, libpmix);
    const std::string greeting = greeting_for(daemon);
    const std::ptrdiff_t files = open_files(daemon);
    for (int tool = 0; tool < 100; ++tool) {
        const Descriptor connection = connect_to(daemon);
        send_bytes(connection, greeting);
        // The reset comes at a different point of the daemon's answer each time.
        usleep(tool * 5);
        const linger reset{1, 0};
        setsockopt(connection.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    }
    ASSERT_STATUS(Client(daemon).allocate(one_node), PMIX_SUCCESS);
    eventually("their connections to close", [&] { return open_files(daemon) == files; });
}

TEST_ON_EACH_LIBPMIX(a_client_that_was_stopped_gets_its_replies_whole) {
    Daemon daemon(many_queues(), {}, libpmix);
    Client stopped(daemon);
    const std::string list = stopped.ask(PMIX_QUERY_QUEUE_LIST);
    ck_assert_uint_gt(list.size(), 1'000'000);
    const std::vector<Client::Ticket> tickets = ask_and_stop(daemon, stopped, 25);
    ASSERT_STATUS(Client(daemon).allocate(one_node), PMIX_SUCCESS);
    stopped.process().signal(SIGCONT);
    for (const Client::Ticket ticket : tickets)
        ck_assert(stopped.wait(ticket).text(PMIX_QUERY_QUEUE_LIST) == list);
}

TEST_ON_EACH_LIBPMIX(a_reply_is_not_held_for_a_later_request_that_waits) {
    Daemon daemon(two_nodes, {}, libpmix);
    Client client(daemon);
    const InfoArray all_nodes{{PMIX_ALLOC_NUM_NODES, 2}};
    daemon.process().pause();
    const Client::Ticket first = client.post(PMIX_ALLOC_NEW, all_nodes);
    eventually("the first request", [&] { return unread_bytes(daemon) > 0; });
    const std::size_t size_of_one = unread_bytes(daemon);
    const Client::Ticket second = client.post(PMIX_ALLOC_NEW, all_nodes);
    eventually("the second request", [&] { return unread_bytes(daemon) == 2 * size_of_one; });
    daemon.process().signal(SIGCONT);
    ASSERT_STATUS(client.wait(first), PMIX_SUCCESS);
    ck_assert(!client.answered(second));
}

TEST_ON_EACH_LIBPMIX(a_client_that_leaves_too_much_unread_is_dropped) {
    Words environment = libpmix;
    // AddressSanitizer would keep the replies that were freed.
    environment.push_back("ASAN_OPTIONS=quarantine_size_mb=1:" + process::variable("ASAN_OPTIONS"));
    Daemon daemon(many_queues(), {}, environment);
    Client stopped(daemon);
    ASSERT_STATUS(stopped.allocate({{PMIX_ALLOC_NUM_NODES, 1}, {ALLOT_EPHEMERAL, true}}),
                  PMIX_SUCCESS);
    const std::size_t memory = peak_memory_mib(daemon);
    const Client::Ticket last = ask_and_stop(daemon, stopped, 300).back();

    ASSERT_STATUS(Client(daemon).allocate({{PMIX_ALLOC_NUM_NODES, 1}}), PMIX_SUCCESS);
    eventually("the warning", [&] {
        return daemon.log().find("dropped a peer that left more than 32 MiB") != std::string::npos;
    });
    ck_assert_uint_lt(peak_memory_mib(daemon), memory + 128);
    stopped.process().signal(SIGCONT);
    ASSERT_STATUS(stopped.wait(last), PMIX_ERR_UNREACH);
}

} // namespace
} // namespace allot::test
