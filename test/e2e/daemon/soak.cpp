// Many clients at once, each a process that asks as fast as it is answered. They mark the cores
// that they are granted in shared memory, so that a core granted twice is seen at once.

#include "include/allot.h"
#include "test/e2e/daemon/stress.hpp"
#include "test/e2e/support/daemon.hpp"
#include "tools/process/descriptor.hpp"

#include <fmt/core.h>
#include <pmix.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace allot::test {
namespace {

using pmix::Reply;

constexpr int client_count = 64;
constexpr std::int64_t kib_of_slack = 4096;
/// libpmix keeps a record of every peer that ever connected.
constexpr std::int64_t kib_lost_by_client = 5;
/// libpmix 5 and 6 leak this much in their host for each query.
constexpr std::int64_t bytes_lost_by_query = 1024;

struct Shared {
    std::int64_t requests_wanted = setting("ALLOT_SOAK_REQUESTS", 4000);
    std::atomic<std::int64_t> sent = 0;
    std::atomic<std::int64_t> answered = 0;
    std::atomic<std::int64_t> queries = 0;
    std::atomic<std::int64_t> granted = 0;
    std::array<std::atomic<bool>, std::size_t{node_count} * cores_on_node> held{};
};

/// Runs in a child process, and throws at the first thing amiss.
class Worker {
public:
    Worker(Shared& shared, const std::string& uri, int serial)
        : shared_(shared), connection_(pmix::Connection::open(uri)), dice_(serial) {}

    void run() {
        // A dozen deaths in a short run, and some hundreds in a long one.
        const auto lifetime =
            static_cast<int>(std::min<std::int64_t>(shared_.requests_wanted / 12, 2000));
        while (shared_.sent < shared_.requests_wanted)
            if (dice_.one_in(lifetime))
                die_waiting();
            else if (dice_.one_in(5))
                ask();
            else if (id_.empty())
                allocate();
            else
                change();
        // What it holds is ephemeral.
        hold({});
    }

private:
    Reply await(std::future<Reply> future, std::initializer_list<pmix_status_t> allowed) {
        ++shared_.sent;
        if (future.wait_for(patience) != std::future_status::ready)
            throw std::runtime_error("a request was never answered");
        ++shared_.answered;
        Reply reply = future.get();
        if (std::ranges::count(allowed, reply.status) == 0)
            throw std::runtime_error(fmt::format("unexpected {}", PMIx_Error_string(reply.status)));
        return reply;
    }

    Reply request(pmix_alloc_directive_t directive, InfoArray attributes,
                  std::initializer_list<pmix_status_t> allowed) {
        const std::string name = fmt::format("{}-{}", getpid(), ++serial_);
        attributes.add(PMIX_ALLOC_REQ_ID, name);
        if (!id_.empty())
            attributes.add(PMIX_ALLOC_ID, id_);
        Reply reply = await(connection_.allocate(directive, std::move(attributes)), allowed);
        if (!reply.ok())
            return reply;
        if (directive != PMIX_ALLOC_RELEASE && reply.text(PMIX_ALLOC_REQ_ID) != name)
            throw std::runtime_error("an answer came for another request");
        ++shared_.granted;
        hold(cores_in(reply));
        id_ = cores_.empty() ? "" : reply.text(PMIX_ALLOC_ID);
        return reply;
    }

    void hold(const Cores& now) {
        for (const int core : cores_)
            if (!now.contains(core))
                shared_.held.at(core) = false;
        for (const int core : now)
            if (!cores_.contains(core) && shared_.held.at(core).exchange(true))
                throw std::runtime_error(fmt::format("core {} was granted twice", core));
        cores_ = now;
    }

    InfoArray shape() {
        switch (dice_.between(0, 7)) {
        case 0:
            return {{PMIX_ALLOC_NUM_NODES, dice_.between(1, 2)}};
        case 1:
            return {{PMIX_NUM_SLOTS, 2}, {ALLOT_GPUS, 1}, {PMIX_ALLOC_MEM_SIZE, 4096}};
        case 2:
            return {{PMIX_ALLOC_NUM_NODES, 1},
                    {ALLOT_SLOT, InfoArray{{ALLOT_GPUS, 1}}},
                    {ALLOT_SLOT, InfoArray{{PMIX_CPUS_PER_PROC, "1+"}}}};
        default:
            return {{PMIX_ALLOC_NUM_CPUS, dice_.between(1, 4)}};
        }
    }

    /// Only a client that holds nothing waits, or the clients would wait for each other.
    void allocate() {
        InfoArray wish = shape().add(ALLOT_EPHEMERAL, true);
        const int choice = dice_.between(0, 19);
        if (choice == 0)
            request(PMIX_ALLOC_NEW, {{PMIX_ALLOC_NUM_NODES, "many"}}, {PMIX_ERR_BAD_PARAM});
        else if (choice == 1)
            request(PMIX_ALLOC_NEW, {{PMIX_ALLOC_NUM_NODES, 99}}, {PMIX_ERR_OUT_OF_RESOURCE});
        else if (choice < 4)
            request(PMIX_ALLOC_NEW, wish.add(PMIX_TIMEOUT, 0.01), {PMIX_SUCCESS, PMIX_ERR_TIMEOUT});
        else if (choice < 10)
            request(PMIX_ALLOC_NEW, wish.add(PMIX_IMMEDIATE, true),
                    {PMIX_SUCCESS, PMIX_ERR_RESOURCE_BUSY});
        else
            request(PMIX_ALLOC_NEW, wish.add(PMIX_ALLOC_TIME, dice_.between(1000, 2000)),
                    {PMIX_SUCCESS});
    }

    void change() {
        const int choice = dice_.between(0, 3);
        if (choice == 0) {
            request(PMIX_ALLOC_EXTEND, {{PMIX_ALLOC_NUM_CPUS, 1}, {PMIX_IMMEDIATE, true}},
                    {PMIX_SUCCESS, PMIX_ERR_RESOURCE_BUSY});
            return;
        }
        // Others may be granted what is released before the answer gets here.
        hold({});
        request(PMIX_ALLOC_RELEASE,
                choice == 1 ? InfoArray{{PMIX_ALLOC_NUM_NODES, 1}} : InfoArray{}, {PMIX_SUCCESS});
    }

    void ask() {
        ++shared_.queries;
        if (id_.empty())
            await(connection_.query(ALLOT_QUERY_EXPLAIN, shape()), {PMIX_SUCCESS});
        else
            await(connection_.query(dice_.one_in(2) ? ALLOT_QUERY_SLOTS : PMIX_QUERY_ALLOC_STATUS,
                                    {{PMIX_ALLOC_ID, id_}}),
                  {PMIX_SUCCESS});
    }

    void die_waiting() {
        const std::string name = fmt::format("doomed-{}", getpid());
        const std::future<Reply> never = connection_.allocate(
            PMIX_ALLOC_NEW, {{PMIX_ALLOC_NODE_LIST, "n16"}, {PMIX_ALLOC_REQ_ID, name}});
        const Reply status =
            await(connection_.query(PMIX_QUERY_ALLOC_STATUS, {{PMIX_ALLOC_REQ_ID, name}}),
                  {PMIX_SUCCESS});
        if (!status.text(PMIX_QUERY_ALLOC_STATUS).starts_with("pending"))
            throw std::runtime_error("a request for a held node does not wait");
        hold({});
        raise(SIGKILL);
    }

    Shared& shared_;
    pmix::Connection& connection_;
    Dice dice_;
    std::string id_;
    Cores cores_;
    std::int64_t serial_ = 0;
};

pid_t start_worker(Shared& shared, const std::string& uri, int serial) {
    if (const pid_t child = process::checked(fork(), "fork"); child > 0)
        return child;
    try {
        setenv("PMIX_MCA_psec", "native", 1);
        Worker(shared, uri, serial).run();
        std::_Exit(EXIT_SUCCESS);
    } catch (const std::exception& error) {
        fmt::print(stderr, "client {}: {}\n", serial, error.what());
        std::_Exit(EXIT_FAILURE);
    }
}

std::int64_t resident_kib(pid_t pid) {
    const std::string status = contents(fmt::format("/proc/{}/status", pid));
    return std::stoll(status.substr(status.find("RssAnon:") + sizeof "RssAnon:"));
}

TEST(many_clients_are_answered_and_leave_all_free) {
    Daemon daemon(stress_cluster, {"--quiet", "--max-history", "100"});
    ck_assert_int_eq(daemon.allot({"alloc", "--nodelist", "n16"}).code, 0);
    Shared& shared = *new (mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Shared;
    int started = 0;
    while (started < client_count)
        start_worker(shared, daemon.uri(), ++started);

    std::int64_t warm_kib = 0;
    for (int running = client_count, status = 0; running > 0;) {
        ck_assert_msg(wait(&status) != daemon.process().pid(), "allotd died: %s",
                      daemon.log().c_str());
        if (warm_kib == 0 && shared.sent > shared.requests_wanted / 10)
            warm_kib = resident_kib(daemon.process().pid());
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) {
            start_worker(shared, daemon.uri(), ++started);
        } else {
            ck_assert_msg(status == 0, "a client failed");
            --running;
        }
    }
    const std::int64_t final_kib = resident_kib(daemon.process().pid());
    fmt::print(
        "{} sent, {} answered, {} granted, {} clients killed; memory went from {} to {} KiB\n",
        shared.sent.load(), shared.answered.load(), shared.granted.load(), started - client_count,
        warm_kib, final_kib);

    ck_assert_int_eq(shared.answered, shared.sent);
    ck_assert_int_gt(started, client_count);
    ck_assert_int_eq(daemon.allot({"release", "1"}).code, 0);
    eventually("all to be free",
               [&] { return daemon.allot({"status"}).out.starts_with("nothing"); });
    ck_assert_int_eq(daemon.allot({"alloc", "-N", "17", "--immediate"}).code, 0);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    const bool leaks = !std::string_view(PMIx_Get_version()).starts_with("OpenPMIx 4");
    const std::int64_t excused = leaks ? shared.queries * bytes_lost_by_query / 1024 : 0;
    ck_assert_int_le(final_kib - warm_kib, kib_of_slack + kib_lost_by_client * started + excused);
#endif
}

} // namespace
} // namespace allot::test
