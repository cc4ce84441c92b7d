#include "tools/cli/tasks/tasks.hpp"

#include "tools/cli/tasks/runner.hpp"
#include "tools/client/find_server.hpp"

#include <sys/resource.h>

#include <csignal>
#include <memory>

namespace allot::cli {
namespace {

struct TasksArguments {
    std::int64_t protocol = 0;
    std::string server;
};

/// Ctrl-C and Slurm's warnings reach the whole process group, but only the driver knows whether
/// they end the work. This process ends when the driver does.
/// A blocked signal, unlike an ignored one, is not handed down to the tasks.
void leave_signals_to_driver() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGINT, SIGUSR1, SIGUSR2, SIGTERM, SIGHUP})
        sigaddset(&signals, number);
    sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGCHLD, SIG_DFL); // if it came to us ignored, we could not wait for a supervisor
}

/// The driver may be a rank of a job, which no task may pose as.
process::Words environment_for_tasks() {
    process::Words environment = process::own_environment();
    process::unset_variable(environment, "PMIX_NAMESPACE");
    process::unset_variable(environment, "PMIX_RANK");
    return environment;
}

/// Each running task takes up to four descriptors, and a job may have thousands of cores.
void allow_many_files() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

int serve_tasks(const TasksArguments& arguments) {
    if (arguments.protocol != task_protocol)
        throw Failure(exit_invalid, "the Python package is of another release than this command");
    leave_signals_to_driver();
    allow_many_files();
    std::ios::sync_with_stdio(false);

    process::SupervisorPool pool;
    // Connecting changes the environment. The connection keeps the runner for late events.
    const auto runner = std::make_shared<TaskRunner>(pool, environment_for_tasks());
    try {
        runner->serve(host::Connection::open(
            host::find_server(arguments.server),
            [runner](pmix_status_t event, Infos details) { runner->on_event(event, details); }));
        return exit_ok;
    } catch (const host::Unreachable& error) {
        TaskChannel{}.send_failed(error.what());
        return exit_no_server;
    }
}

} // namespace

Command tasks_command() {
    const auto arguments = std::make_shared<TasksArguments>();
    return {.name = "tasks",
            .summary = "Run the tasks of Python's allot.Executor, which starts this itself",
            .options = {{"--protocol", "N", "The version of the messages on standard input",
                         &arguments->protocol, true},
                        {"--server", "URI", "allotd's URI, or its --uri-file", &arguments->server}},
            .run = [arguments] { return serve_tasks(*arguments); }};
}

} // namespace allot::cli
