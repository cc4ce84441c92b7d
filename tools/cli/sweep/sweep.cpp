#include "tools/cli/commands.hpp"
#include "tools/cli/job/private_server.hpp"
#include "tools/cli/remote/session.hpp"
#include "tools/cli/sweep/sweep_run.hpp"
#include "tools/client/find_server.hpp"
#include "tools/command/scheduler_options.hpp"

#include <csignal>

namespace allot::cli {
namespace {

struct SweepArguments {
    TaskOptions tasks;
    SweepSettings settings;
    PrivateServerOptions own_server;
    std::string server;
    std::string file;
};

SweepSettings settings_in(const SweepArguments& arguments, const TaskFile& file) {
    SweepSettings settings = arguments.settings;
    if (settings.retries < 0)
        throw InputError("--retries must not be negative");
    if (!settings.output.empty() && settings.output != "/dev/null" && file.size() > 1 &&
        settings.output.find("{n}") == std::string::npos)
        throw InputError(
            "--output needs {n}, the line's number, so that each task has its own file");
    if (settings.journal.empty() && std::filesystem::is_regular_file(arguments.file) &&
        !arguments.file.starts_with("/dev/"))
        settings.journal = arguments.file + ".journal";
    return settings;
}

/// One that was not named, as in the notice of a job that has been requeued, may be gone.
bool connects_to_a_server(SweepRun& run, const SweepArguments& arguments) {
    const bool is_named = !client::named_server(arguments.server).empty();
    if (arguments.own_server.is_given() && is_named)
        throw InputError(
            "--grow and the scheduler's options are for a server that the sweep starts, "
            "and it has one already");
    if (arguments.own_server.is_given())
        return false;
    const process::Words environment = process::own_environment();
    try {
        use_server_of_job("", arguments.server);
        run.connect(arguments.server);
        return true;
    } catch (const Failure&) {
        if (is_named)
            throw;
        process::replace_own_environment(environment);
        return false;
    }
}

int sweep(const SweepArguments& arguments) {
    const TaskFile file{arguments.file};
    SweepRun run{file, arguments.tasks, settings_in(arguments, file)};
    std::signal(SIGCHLD, SIG_DFL); // if it came to us ignored, we could not wait for a child
    if (std::optional<PrivateServer> server; run.prepare()) {
        if (!connects_to_a_server(run, arguments)) {
            const auto limits = process::InheritedLimits::of_this_process();
            server.emplace(arguments.own_server, "allot sweep");
            setenv("ALLOT_SERVER", server->uri().c_str(), 1);
            // Tasks inherit what this process had before the server raised its limits.
            limits.apply();
            run.connect("");
        }
        process::allow_many_files();
        run.run();
    }
    return run.finish();
}

} // namespace

Command sweep_command() {
    const auto arguments = std::make_shared<SweepArguments>();
    SweepSettings& settings = arguments->settings;
    return {.name = "sweep",
            .summary = "Run a file of commands, and resume where an earlier run stopped",
            .options = all_options(
                {{{"--output", "PATTERN", "A file for each task's output; {n} is its line's number",
                   &settings.output},
                  {"--retries", "N", "Run a task that fails again, up to so many times",
                   &settings.retries},
                  {"--journal", "FILE", "The record of what is done (default: FILE.journal)",
                   &settings.journal},
                  {"--fresh", "", "Empty the journal, and run all tasks", &settings.is_fresh}},
                 arguments->tasks.options(),
                 options_for(arguments->own_server),
                 {server_option(arguments->server),
                  {"FILE", "",
                   "A shell command on each line, after any options and --; - is standard input",
                   &arguments->file, true}}}),
            .examples = {"allot sweep tasks.txt",
                         "allot sweep -c 4 -t 2h --output logs/{n}.log tasks.txt",
                         "allot sweep --grow 16 --retries 2 tasks.txt"},
            .run = [arguments] { return sweep(*arguments); }};
}

} // namespace allot::cli
