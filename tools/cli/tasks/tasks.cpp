#include "tools/cli/tasks/tasks.hpp"

#include "tools/cli/job/job_notice.hpp"
#include "tools/cli/tasks/runner.hpp"
#include "tools/process/signals.hpp"

#include <csignal>
#include <memory>

namespace allot::cli {
namespace {

struct TasksArguments {
    std::int64_t protocol = 0;
    std::string server;
    std::string journal;
};

/// Ctrl-C and Slurm's warnings reach the whole process group, but only the driver knows whether
/// they end the work. This process ends when the driver does.
void leave_signals_to_driver() {
    process::block_signals({SIGINT, SIGUSR1, SIGUSR2, SIGTERM, SIGHUP, SIGPIPE});
    std::signal(SIGCHLD, SIG_DFL); // if it came to us ignored, we could not wait for a dispatcher
}

int serve_tasks(const TasksArguments& arguments) {
    if (arguments.protocol != task_protocol)
        throw Failure(exit_invalid, "the Python package is of another release than this command");
    leave_signals_to_driver();
    use_server_of_job("", arguments.server);
    return TaskRunner{}.serve(arguments.server, arguments.journal);
}

} // namespace

Command tasks_command() {
    const auto arguments = std::make_shared<TasksArguments>();
    return {.name = "tasks",
            .summary = "Run the tasks of Python's allot.Executor, which starts this itself",
            .options = {{"--protocol", "N", "The version of the messages on standard input",
                         &arguments->protocol, true},
                        {"--server", "URI", "allotd's URI, or its --uri-file", &arguments->server},
                        {"--journal", "FILE", "Where its tasks are recorded", &arguments->journal}},
            .run = [arguments] { return serve_tasks(*arguments); }};
}

} // namespace allot::cli
