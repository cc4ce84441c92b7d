// Every place that takes a host's name or a time takes each of its spellings.

#include "test/e2e/support/client.hpp"
#include "test/e2e/support/daemon.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

using namespace allot;
using namespace allot::test;

namespace {

constexpr const char* short_names = "version: 1\nnodes: {hosts: 'n[1-4]', cores: 2}\n";
constexpr const char* long_names = "version: 1\nnodes: {hosts: 'n[1-4].hpc.example', cores: 2}\n";

/// In row 0 the cluster has short names and the user gives long ones, and in row 1 the reverse.
std::string own(int row, int number) {
    return fmt::format("n{}{}", number, row == 0 ? "" : ".hpc.example");
}

std::string given(int row, int number) {
    return own(1 - row, number);
}

std::string granted(Client& client, InfoArray attributes) {
    attributes.add(PMIX_IMMEDIATE, true);
    const Reply reply = client.allocate(attributes);
    ASSERT_STATUS(reply, PMIX_SUCCESS);
    ASSERT_STATUS(client.release(reply.text(PMIX_ALLOC_ID)), PMIX_SUCCESS);
    return reply.text(PMIX_ALLOC_NODE_LIST);
}

TEST_ROWS(a_request_names_hosts_either_way, 2) {
    const Daemon daemon(row == 0 ? short_names : long_names);
    Client client(daemon);
    ASSERT_TEXT(granted(client, {{PMIX_ALLOC_NUM_NODES, 1}, {"pmix.alloc.exclude", given(row, 1)}}),
                own(row, 2));
    ASSERT_TEXT(granted(client, {{PMIX_ALLOC_NODE_LIST, given(row, 3) + "," + given(row, 2)}}),
                own(row, 3) + "," + own(row, 2));
    ASSERT_TEXT(
        granted(client, {{PMIX_ALLOC_NUM_NODES, 1}, {"allot.requires", "host:" + given(row, 4)}}),
        own(row, 4));
    ASSERT_TEXT(granted(client, {{PMIX_ALLOC_NUM_NODES, 1},
                                 {"allot.requires", "not host:" + given(row, 1)}}),
                own(row, 2));

    const ScratchFolder folder;
    const std::string hostfile = folder.write("hosts", given(row, 3) + "\n" + given(row, 3));
    ASSERT_TEXT(granted(client, {{PMIX_HOSTFILE, hostfile}}), own(row, 3));
}

TEST_ROWS(a_queue_names_hosts_either_way, 2) {
    const Daemon daemon(fmt::format("{}queues: {{q: {{requires: 'host:{}'}}}}",
                                    row == 0 ? short_names : long_names, given(row, 3)));
    Client client(daemon);
    ASSERT_TEXT(granted(client, {{PMIX_ALLOC_NUM_NODES, 1}, {PMIX_ALLOC_QUEUE, "q"}}), own(row, 3));
}

TEST_ROWS(releases_and_drains_name_hosts_either_way, 2) {
    const Daemon daemon(row == 0 ? short_names : long_names);
    Client client(daemon);
    const std::string id = client.allocate({{PMIX_ALLOC_NUM_NODES, 2}}).text(PMIX_ALLOC_ID);
    ASSERT_STATUS(client.release(id, {{PMIX_ALLOC_NODE_LIST, given(row, 1)}}), PMIX_SUCCESS);
    ck_assert_int_eq(daemon.allot({"drain", given(row, 1)}).code, 0);
    ASSERT_TEXT(granted(client, {{PMIX_ALLOC_NUM_NODES, 1}}), own(row, 3));
    ck_assert_int_eq(daemon.allot({"undrain", given(row, 1)}).code, 0);
    ASSERT_TEXT(granted(client, {{PMIX_ALLOC_NUM_NODES, 1}}), own(row, 1));
}

TEST(an_ambiguous_name_is_refused) {
    const Daemon daemon("version: 1\nnodes: {hosts: 'n.a.example,n.b.example', cores: 1}");
    for (const Words& command : {Words{"alloc", "-w", "n"}, Words{"alloc", "-N1", "-x", "n"},
                                 Words{"alloc", "-N1", "--requires", "not host:n"},
                                 Words{"drain", "n"}, Words{"show", "--nodes", "n"}}) {
        const Finished finished = daemon.allot(command);
        ASSERT_CONTAINS(finished.err, "'n' is ambiguous");
        ck_assert_int_eq(finished.code, 2);
    }
}

const char* const times[] = {"1-12", "36:00:00", "1.5d", "36 hours"};

TEST_ROWS(a_time_has_one_meaning_everywhere, std::size(times)) {
    const std::string time = times[row];
    const Daemon daemon(fmt::format("{}queues: {{q: {{max_time: '{}'}}}}", short_names, time),
                        {"--grace", time});
    const ScratchFolder folder;
    const std::string jobspec = folder.write(
        "job",
        fmt::format(
            "resources: [{{type: node, count: 1}}]\nattributes: {{system: {{duration: '{}'}}}}",
            time));
    ck_assert_int_eq(daemon.allot({"alloc", jobspec}).code, 0);
    ck_assert_int_eq(daemon.allot({"alloc", "-N1", "-q", "q", "-t", time, "--timeout", time}).code,
                     0);
    Client client(daemon);
    ASSERT_STATUS(client.allocate({{PMIX_ALLOC_NUM_NODES, 1}, {PMIX_ALLOC_TIME, time}}),
                  PMIX_SUCCESS);

    const auto held = nlohmann::json::parse(client.ask("allot.list"))["allocations"];
    ck_assert_uint_eq(held.size(), 3);
    for (const auto& allocation : held)
        ck_assert_double_eq_tol(allocation["end"].get<double>() - allocation["start"].get<double>(),
                                36 * 3600, 1.5);
    ASSERT_CONTAINS(client.ask(PMIX_QUERY_QUEUE_STATUS, {{PMIX_ALLOC_QUEUE, "q"}}), "1d12h");
}

} // namespace
