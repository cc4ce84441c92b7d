#include "test/e2e/support/daemon.hpp"

#include <nlohmann/json.hpp>

#include <sstream>

namespace allot::test {
namespace {

using Json = nlohmann::json;

const char* const cluster = R"(
version: 1
nodes:
  - {hosts: "n[0-2]", cores: 8, memory: 16 GB}
  - {hosts: g0, cores: 8, gpus: 2, memory: 32 GB}
queues:
  any: {default: true}
  gpu: {requires: gpus=2}
)";

Words words_in(const std::string& line) {
    std::istringstream stream(line);
    return {std::istream_iterator<std::string>(stream), {}};
}

/// A command, its exit code, and a part of what it prints.
struct Step {
    const char* line;
    int code;
    const char* output;
};

void play(const Daemon& daemon, const std::vector<Step>& steps) {
    for (const Step& step : steps) {
        const Finished run = daemon.allot(words_in(step.line));
        const std::string output = run.out + run.err;
        ck_assert_msg(run.code == step.code && output.find(step.output) != std::string::npos,
                      "'allot %s' ended with %d: %.1500s", step.line, run.code, output.c_str());
    }
}

const std::vector<std::vector<Step>> stories{
    {{"status", 0, "nothing is allocated or waiting"},
     {"alloc -N 2 --name solver", 0, "allocation 1 has 2 nodes (n[0-1]), 16 CPUs, 2 slots"},
     {"extend 1 -w g0", 0, "3 nodes (n[0-1],g0)"},
     {"release 1 --nodelist n0", 0, "2 nodes (n1,g0)"},
     {"status", 0, "1   solver"},
     {"why solver", 0, "granted"},
     {"release 1", 0, "allocation 1 has ended"},
     {"why 1", 0, "released"},
     {"status 1", 6, "released"},
     {"release 1", 6, "there is no allocation 1"}},
    {{"alloc -c 3", 0, "1 node (n0), 3 CPUs, 1 slot"},
     {"alloc -n 2 -c 2 -g 1 --mem 4G", 0, "1 node (g0), 4 CPUs, 2 slots"},
     {"status 2 --json", 0, R"("memory_mib":4096)"},
     {"release 2 -n 1", 0, "2 CPUs, 1 slot"},
     {"alloc -N 1 -x n[0-1],g0", 0, "(n2)"},
     {"alloc -w n1 --cpu-list 2-3 --json", 0, R"("nodes":["n1"],"cpus":2,"cpu_lists":["2-3"])"}},
    {{"alloc -N 1 --slot 2,c=1,g=1,label=gpu --slot C=1+,label=rest", 0, "(g0), 8 CPUs, 3 slots"},
     {"status 1", 0, "rest  g0    2-7"},
     {"release 1 --label gpu", 0, "6 CPUs, 1 slot"},
     {"alloc --slot 2,cores=1", 2, "'cores' is not one of n, c, mem, g"}},
    {{"alloc -N 1 --queue gpu --dry-run", 0, "would be granted: g0"},
     {"alloc -N 1 --requires gpus=2", 0, "(g0)"},
     {"alloc -N 1 --queue gpu --dry-run", 3, "busy: "},
     {"alloc -N 4 --immediate --json", 3, R"({"status":"busy","reason":")"},
     {"alloc -N 4 --timeout 0.05", 3, "timed out"},
     {"alloc -N 5", 4, "of 5 needed"},
     {"alloc -N 5 --dry-run --json", 4, R"("status":"impossible")"}},
    {{"alloc -N two", 2, "--nodes: "},
     {"alloc -c 1 --mem lots --dry-run", 2, "--mem: "},
     {"alloc -N 1 -t soon --json", 2, R"({"status":"invalid","reason":"--time: )"},
     {"alloc", 2, "asks for nothing; give --nodes"},
     {"alloc /no/such/file", 2, "/no/such/file"},
     {"release ../x", 2, "'../x' is not an id"},
     {"why nobody", 6, "'nobody': not found"},
     {"status --server /no/such/file --json", 8, R"({"status":"unreachable")"},
     {"status", 0, "nothing is allocated"}},
    {{"alloc -N 4", 0, "4 nodes"},
     {"release 1 -w n2 --lend 1h", 0, "3 nodes"},
     {"status", 0, "lent n2"},
     {"alloc -N 1 -t 5", 0, "(n2)"},
     {"reacquire 1 --immediate", 3, ""},
     {"release 2", 0, "has ended"},
     {"reacquire 1", 0, "4 nodes"}},
    {{"drain n[0-1] --reason fans", 0, "drained n[0-1]"},
     {"status", 0, "n[0-1]   fans"},
     {"alloc -N 1", 0, "(n2)"},
     {"undrain n1 --json", 0, R"({"status":"undrained","nodes":["n1"]})"},
     {"alloc -N 1", 0, "(n1)"},
     {"drain n9", 6, "no node 'n9'"},
     {"drain n1 --key-file /dev/null", 7, "operator's key"},
     {"release 1.0123", 7, "not the id of allocation 1"}},
};

TEST_ROWS(commands_do_what_they_say, stories.size()) {
    play(Daemon(cluster), stories[row]);
}

const std::vector<std::pair<const char*, int>> time_limits{
    {"30", 1800}, {"90s", 90}, {"1:30:00", 5400}, {"2-12", 216000}, {"1-0:05", 86700}};

TEST(time_limits_read_as_for_slurm) {
    const Daemon daemon(cluster);
    for (const auto& [text, seconds] : time_limits) {
        ck_assert_int_eq(daemon.allot({"alloc", "-c", "1", "-t", text}).code, 0);
        const Json held = Json::parse(daemon.allot({"status", "--json"}).out)["allocations"].back();
        ck_assert_double_eq_tol(held["end"].get<double>() - held["start"].get<double>(), seconds,
                                1.5);
    }
}

TEST(a_jobspec_file_is_a_request) {
    const Daemon daemon(cluster);
    const std::string file = daemon.folder().write(
        "job.yaml", "\xEF\xBB\xBFresources:\r\n  - {type: node, count: 3}\r\n");
    ASSERT_CONTAINS(daemon.allot({"alloc", file}).err, "3 nodes (n[0-2])");
}

/// An `alloc` of all four nodes, of which allocation 1 holds one.
std::unique_ptr<Process> waiting_alloc(const Daemon& daemon) {
    play(daemon, {{"alloc -N 1", 0, ""}});
    auto waiter = std::make_unique<Process>(daemon.launch("allot", {"alloc", "-N", "4"}));
    eventually("alloc to say why it waits", [&] { return waiter->err().ends_with('\n'); });
    ASSERT_CONTAINS(waiter->err(), "pending");
    ASSERT_CONTAINS(waiter->err(), "3 nodes fit");
    return waiter;
}

TEST(a_waiting_alloc_is_granted_later) {
    const Daemon daemon(cluster);
    const auto waiter = waiting_alloc(daemon);
    play(daemon, {{"why", 0, "3 nodes fit"},
                  {"why 2 --json", 0, R"({"status":"pending")"},
                  {"status 2", 0, "WAITED"},
                  {"release 1", 0, ""}});
    const Finished run = waiter->wait();
    ck_assert_int_eq(run.code, 0);
    play(daemon, {{("release " + run.out).c_str(), 0, "allocation 2 has ended"}});
}

TEST(an_interrupt_cancels_a_waiting_alloc) {
    const Daemon daemon(cluster);
    const auto waiter = waiting_alloc(daemon);
    waiter->signal(SIGINT);
    ck_assert_int_eq(waiter->wait().code, 128 + SIGINT);
    play(daemon, {{"why 2", 0, "cancelled"}, {"release 1", 0, ""}, {"status", 0, "nothing is"}});
}

TEST(the_operator_cancels_a_waiting_alloc) {
    const Daemon daemon(cluster);
    const auto waiter = waiting_alloc(daemon);
    play(daemon, {{"cancel 2", 0, "request 2 is cancelled"}, {"cancel 2", 6, "no request 2"}});
    const Finished run = waiter->wait();
    ck_assert_int_eq(run.code, 1);
    ASSERT_CONTAINS(run.err, "cancelled");
}

TEST(a_waiting_alloc_ends_with_the_daemon) {
    Daemon daemon(cluster);
    const auto waiter = waiting_alloc(daemon);
    daemon.stop(SIGKILL);
    ck_assert_int_eq(waiter->wait().code, 8);
}

TEST(a_named_server_comes_before_the_running_one) {
    const Daemon own(cluster);
    const Daemon other("{version: 1, nodes: {hosts: far0, cores: 4}}");
    const std::string file = other.folder().path("uri");
    for (const std::string& server : {other.uri(), file, "file:" + file}) {
        ASSERT_CONTAINS(own.allot({"alloc", "--dry-run", "-N1", "--server", server}).out, "far0");
        Launch launch = own.launch("allot", {"alloc", "--dry-run", "-N1"});
        launch.environment.push_back("PMIX_SERVER_URI=" + server);
        ASSERT_CONTAINS(Process(launch).wait().out, "far0");
    }
}

TEST(a_stale_remembered_id_gives_way_to_the_key) {
    const Daemon daemon(cluster);
    play(daemon, {{"alloc -N 1", 0, ""}});
    daemon.folder().write("run/id-1", "1.0123\n");
    play(daemon, {{"release 1", 0, "has ended"}});
}

TEST(a_name_cannot_drive_the_terminal) {
    const Daemon daemon(cluster);
    ck_assert_int_eq(daemon.allot({"alloc", "-N", "1", "--name", "a\x1b[2J\nb"}).code, 0);
    ASSERT_CONTAINS(daemon.allot({"status"}).out, "a?[2J?b");
    ck_assert(daemon.log().find('\x1b') == std::string::npos);
}

} // namespace
} // namespace allot::test
