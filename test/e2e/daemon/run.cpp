#include "test/e2e/support/daemon.hpp"
#include "test/e2e/support/libpmix.hpp"
#include "tools/host/plugin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <thread>

namespace allot::test {
namespace {

const char* const three_nodes = "{version: 1, nodes: {hosts: 'n[0-2]', cores: 4}}";

/// `allot run` on three nodes, with its temporary files in `folder`.
Launch run(const ScratchFolder& folder, const Words& arguments) {
    std::filesystem::create_directory(folder.path("tmp"));
    Launch launch{.command = {build_path("allot"), "run", "--cluster",
                              folder.write("cluster.yaml", three_nodes)},
                  .environment = {"TMPDIR=" + folder.path("tmp"), "PMIX_MCA_psec=native"}};
    launch.command.insert(launch.command.end(), arguments.begin(), arguments.end());
    return launch;
}

TEST(ranks_allocate_and_exchange_data) {
    const ScratchFolder folder;
    const Finished job =
        Process(run(folder, {"-n", "3", build_path("test/e2e/daemon/rank")})).wait();
    ck_assert_msg(job.code == 0, "%s", job.err.c_str());
    for (const int index : {0, 1, 2}) {
        ASSERT_CONTAINS(job.out, fmt::format("rank {} of 3 sees n", index));
        ASSERT_CONTAINS(job.out, fmt::format(" sees n{}\n", index));
    }
    ck_assert(std::filesystem::is_empty(folder.path("tmp")));
}

struct Ending {
    Words arguments;
    int code;
    const char* message;
};

const std::vector<Ending> endings{
    {{"--", "true"}, 0, ""},
    {{"--", "sh", "-c", "exit 42"}, 42, ""},
    {{"--", "sh", "-c", "kill -KILL $$"}, 128 + SIGKILL, ""},
    {{"--", "sh", "-c", "kill -PIPE $$"}, 128 + SIGPIPE, ""},
    {{"-n", "2", "--", "sh", "-c", "[ $PMIX_RANK = 1 ] && exit 3; exec sleep 1000"}, 3, ""},
    {{"-n", "2", "--", build_path("test/e2e/daemon/rank"), "abort"}, 9, "'giving up'"},
// ThreadSanitizer turns vfork into fork, so the child cannot say why it failed.
#ifndef __SANITIZE_THREAD__
    {{"--", "no-such-program"}, 127, "cannot run 'no-such-program'"},
    {{"--", "/dev/null"}, 126, "Permission denied"},
#endif
    {{"-n", "0", "--", "true"}, 2, "-n must be from 1"},
    {{"--policy", "best", "--", "true"}, 2, "best"},
    {{}, 2, "PROGRAM is required"},
};

TEST_ROWS(exit_codes_pass_through, endings.size()) {
    const ScratchFolder folder;
    const Finished job = Process(run(folder, endings[row].arguments)).wait();
    ASSERT_CONTAINS(job.err, endings[row].message);
    ck_assert_int_eq(job.code, endings[row].code);
}

TEST_ON_EACH_LIBPMIX(ranks_that_die_together_in_a_fence_do_not_hang_the_server) {
    using namespace std::chrono_literals;
    const ScratchFolder folder;
    Launch launch = run(folder, {"-n", "2", "--", build_path("test/e2e/daemon/rank"), "stop"});
    launch.environment.insert(launch.environment.end(), libpmix.begin(), libpmix.end());
    Process job(launch);
    eventually("both ranks", [&] { return std::ranges::count(job.err(), '\n') == 2; });
    std::this_thread::sleep_for(100ms);
    job.pause();
    const std::string said = job.err();
    for (const std::string prefix : {"rank 1 is ", "rank 0 is "}) {
        kill(std::stoi(said.substr(said.find(prefix) + prefix.size())), SIGKILL);
        std::this_thread::sleep_for(100ms);
    }
    job.signal(SIGCONT);
    ck_assert_int_eq(job.wait().code, 128 + SIGKILL);
}

const std::vector<int> signals{SIGTERM, SIGHUP, SIGUSR1};

TEST_ROWS(signals_reach_the_program, signals.size()) {
    const ScratchFolder folder;
    const std::string script =
        fmt::format("trap 'exit 7' {}; echo up; while :; do sleep 0.01; done", signals[row]);
    Process job(run(folder, {"--", "sh", "-c", script}));
    eventually("the program to start", [&] { return job.out() == "up\n"; });
    job.signal(signals[row]);
    ck_assert_int_eq(job.wait().code, 7);
}

TEST(commands_inside_a_run_use_its_server) {
    const ScratchFolder folder;
    const char* script = R"("$0" alloc -N 2 && "$0" drain n2 && "$0" release 1 -w n0)";
    const Finished job =
        Process(run(folder, {"--", "sh", "-c", script, build_path("allot")})).wait();
    ASSERT_CONTAINS(job.out, "drained n2\nallocation 1 has 1 node (n1)");
}

TEST(a_library_that_is_not_the_plugin_is_refused) {
    try {
        const host::Plugin plugin({}, {}, "libm.so.6");
        ck_abort_msg("it was accepted");
    } catch (const std::runtime_error& error) {
        ASSERT_CONTAINS(error.what(), "undefined symbol: allot_plugin");
    }
}

} // namespace
} // namespace allot::test
