// What `allot alloc` does beyond passing on attributes.

#include "test/e2e/support/daemon.hpp"

#include <algorithm>

namespace allot::test {
namespace {

const std::string plain_cluster = "{version: 1, nodes: {hosts: 'n[0-3]', cores: 4, memory: 16 GB}}";

/// A shell in which $0 is `allot`.
Launch shell(const Daemon& daemon, const std::string& script) {
    Launch launch = daemon.launch("allot", {});
    launch.command = {"sh", "-c", script, launch.command[0]};
    return launch;
}

bool is_idle(const Daemon& daemon) {
    return daemon.allot({"status"}).out.starts_with("nothing");
}

TEST(an_ephemeral_allocation_lasts_as_long_as_the_shell) {
    const Daemon daemon(plain_cluster);
    // The pipeline puts a subshell between the shell and the command.
    Process script(
        shell(daemon, R"(id=$("$0" alloc -N 1 --ephemeral | cat); echo "$id"; kill -STOP $$)"));
    eventually("the id", [&] { return script.out().starts_with("1."); });
    ASSERT_CONTAINS(daemon.allot({"extend", "1", "-N", "1"}).out, "2 nodes");
    ASSERT_CONTAINS(daemon.allot({"why", "1"}).out, "granted");
    script.signal(SIGKILL);
    eventually("the allocation to end", [&] { return is_idle(daemon); });
}

TEST(an_ephemeral_request_fails_like_any_other) {
    const Daemon daemon(plain_cluster);
    const Finished run = daemon.allot({"alloc", "-N", "5", "--ephemeral", "--json"});
    ck_assert_int_eq(run.code, 4);
    ck_assert(run.out.starts_with(R"({"status":"impossible")") &&
              run.out.find('\n') == run.out.size() - 1);
}

TEST(killing_the_command_cancels_an_ephemeral_request) {
    const Daemon daemon(plain_cluster);
    daemon.allot({"alloc", "-N", "4"});
    Process waiter(daemon.launch("allot", {"alloc", "-N", "1", "--ephemeral"}));
    eventually("it to wait", [&] { return daemon.allot({"why", "2"}).out.starts_with("pending"); });
    waiter.signal(SIGKILL);
    eventually("it to end", [&] { return daemon.allot({"why"}).out.starts_with("nothing"); });
}

TEST(no_memory_gets_a_warning) {
    const Daemon daemon(plain_cluster);
    for (const char* option : {"--mem=0", "--mem=0G", "--slot=1,mem=0"}) {
        const Finished run = daemon.allot({"alloc", option});
        ck_assert_int_eq(run.code, 0);
        ASSERT_CONTAINS(run.err, "--mem all");
    }
    ck_assert(daemon.allot({"alloc", "--mem=0.5G"}).err.find("warning") == std::string::npos);
}

TEST(every_option_takes_the_same_times) {
    const Daemon daemon(plain_cluster);
    for (const std::string time : {"1-00:00:00", "1d", "24:00:00", "1 day, 0:00:00", "86400s"}) {
        const Finished run = daemon.allot({"alloc", "-c", "2", "-t", time, "--timeout", time});
        const std::string id = run.out.substr(0, run.out.find('.'));
        ASSERT_CONTAINS(daemon.allot({"release", id, "-c", "1", "--lend", time}).out, "1 CPU");
        ASSERT_CONTAINS(daemon.allot({"release", id}).out, "has ended");
    }
}

TEST(the_queue_names_an_attribute_by_its_option_too) {
    const Daemon daemon("{version: 1, nodes: {hosts: n0, cores: 4, threads: 2}}");
    ASSERT_CONTAINS(daemon.allot({"alloc", "-c", "8"}).err, "it would fit with --hwthreads");
}

TEST(alloc_and_status_count_slots_alike) {
    const Daemon daemon(plain_cluster);
    const std::string job =
        daemon.folder().write("job.yaml", "resources: [{type: node, count: 2}]");
    ASSERT_CONTAINS(daemon.allot({"alloc", job}).err, "2 slots");
    const std::string status = daemon.allot({"status", "1"}).out;
    ck_assert_int_eq(std::ranges::count(status.substr(status.find("SLOT")), '\n'), 3);
}

} // namespace
} // namespace allot::test
