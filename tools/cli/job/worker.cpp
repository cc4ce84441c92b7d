#include "matcher/text/error.hpp"
#include "matcher/text/file.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/cli/job/commands.hpp"
#include "tools/process/environment.hpp"
#include "tools/ranks/rank.hpp"
#include "tools/worker/node_worker.hpp"

#include <fmt/core.h>

#include <csignal>
#include <thread>

namespace allot::cli {
namespace {

using namespace std::chrono_literals;
using worker::NodeWorker;

struct WorkerSettings {
    std::int64_t launch = 0;
    std::int64_t run = 0;
    bool reports = false;
    bool only_prints_report = false;
    std::string contact_file;
    std::string timeout = "120";
    std::int64_t kill_wait = 10;
    std::string first_job;
};

/// A socket's name that only one process of a node can hold. A worker's supervisors hold it with
/// it, so no second worker comes while a rank of the first may live. Not open if it stays taken.
process::Descriptor lock_this_node(const wire::Contact& contact) {
    const sockaddr_un address = process::abstract_address(
        fmt::format("allot-worker-{:x}",
                    std::hash<std::string>{}(contact.addresses[0] + ranks::name_of_this_host())));
    process::Descriptor lock{
        process::checked(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
    for (auto waited = 0ms; waited < 20s; waited += 100ms) {
        if (bind(lock.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0)
            return lock;
        std::this_thread::sleep_for(100ms);
    }
    return process::Descriptor{};
}

wire::Message hello_for(const WorkerSettings& settings) {
    process::Words environment = process::own_environment();
    const std::optional<std::int64_t> place = ranks::rank_from_launcher(environment);
    if (settings.run != 0 && !place)
        throw InputError("the launcher has not said which rank this is");
    if (settings.run != 0)
        return wire::RankHello{static_cast<wire::TaskId>(settings.run), *place};
    // hwloc and its plugins would stay in this process's memory.
    std::string report =
        settings.reports ? process::output_of({{process::own_path(), "worker", "--print-report"}})
                         : "";
    return wire::NodeHello{static_cast<std::uint64_t>(settings.launch), ranks::name_of_this_host(),
                           place.value_or(0), std::move(report), std::move(environment)};
}

/// allot may be killed before it can end its further jobs: Slurm gives a cancelled job's processes
/// no more time once its script has died.
void end_further_job(const batch::System& system, const std::string& first_job,
                     NodeWorker::Ending ending) {
    using enum NodeWorker::Ending;
    if (ending == terminated)
        system.end_own_job(first_job);
    if (ending == terminated || ending == in_order)
        return;
    // As a rule salloc ends the job first, and this process is killed during the pause.
    // Silence may be this node's fault, so then the first job must end first.
    for (auto pause = 2s;; pause = 20s) {
        std::this_thread::sleep_for(pause);
        system.end_own_job(ending == dispatcher_silent ? first_job : "");
    }
}

int run(const WorkerSettings& settings) {
    if (settings.only_prints_report) {
        fmt::print("{}\n", batch::text_of(batch::report_this_node()));
        return exit_ok;
    }
    std::signal(SIGCHLD, SIG_DFL); // if it came to us ignored, we could not wait for a child
    process::allow_many_files();
    const wire::Contact contact = wire::Contact::parse(
        settings.contact_file.empty() ? process::variable(wire::worker_variable)
                                      : read_file(settings.contact_file));
    const bool has_launcher = settings.run != 0;
    const process::Descriptor lock = has_launcher ? process::Descriptor{} : lock_this_node(contact);
    // pbsdsh starts a worker for each CPU, and on nodes that have one already.
    if (!has_launcher && !lock.is_open())
        return exit_ok;

    const wire::Message hello = hello_for(settings);
    std::optional<NodeWorker> worker{
        std::in_place,
        worker::WorkerSettings{contact,
                               {events::Seconds{to_number(settings.timeout).value_or(0)}},
                               std::chrono::seconds{settings.kill_wait},
                               has_launcher,
                               {lock.get()}}};
    const NodeWorker::Ending ending = worker->run(hello);
    const int code = has_launcher ? worker->exit_code() : exit_ok;
    worker.reset();
    if (const batch::System* system = batch::system_of_job();
        system != nullptr && !settings.first_job.empty())
        end_further_job(*system, settings.first_job, ending);
    return code;
}

} // namespace

Command worker_command() {
    const auto settings = std::make_shared<WorkerSettings>();
    return {
        .name = "worker",
        .summary = "Run a node's share of the tasks; allot has launchers start this",
        .options = {{"--launch", "N", "The launch that this worker is of", &settings->launch},
                    {"--run", "N", "Serve only one rank of this run, for an MPI launcher",
                     &settings->run},
                    {"--report", "", "Report the node's hardware", &settings->reports},
                    {"--print-report", "", "Only print that report", &settings->only_prints_report},
                    {"--contact", "FILE",
                     "Holds the dispatcher's address and key (default: $ALLOT_WORKER)",
                     &settings->contact_file},
                    {"--timeout", "SECONDS", "After so much silence a node is lost",
                     &settings->timeout},
                    {"--kill-wait", "SECONDS", "What ranks are given after a SIGTERM to the worker",
                     &settings->kill_wait},
                    {"--further-job-of", "JOB",
                     "Cancel this job if the dispatcher in that one dies", &settings->first_job}},
        .run = [settings] { return run(*settings); }};
}

} // namespace allot::cli
