#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/run/job.hpp"
#include "tools/host/plugin.hpp"
#include "tools/host/runtime.hpp"
#include "tools/host/server.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace allot::cli {
namespace {

constexpr std::int64_t max_ranks = 4096;

struct RunArguments {
    host::PluginOptions plugin;
    std::int64_t ranks = 1;
    bool verbose = false;
    Program program;
};

/// A runtime folder for this run alone, so that its commands leave the user's allotd be.
class PrivateRuntime {
public:
    PrivateRuntime() : path_(std::filesystem::temp_directory_path() / "allot-run-XXXXXX") {
        host::checked(mkdtemp(path_.data()) != nullptr ? 0 : -1, "cannot make " + path_);
        setenv(host::runtime_variable, path_.c_str(), 1);
    }
    PrivateRuntime(const PrivateRuntime&) = delete;
    PrivateRuntime& operator=(const PrivateRuntime&) = delete;
    ~PrivateRuntime() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

private:
    std::string path_;
};

void say(const std::string& line) {
    std::fprintf(stderr, "allot run: %s\n", line.c_str());
}

allot_host_t callbacks_for(RunArguments& arguments) {
    return {.context = &arguments, .log = [](void* context, int level, const char* line) {
                if (level < ALLOT_LOG_INFO || static_cast<RunArguments*>(context)->verbose)
                    say(line);
            }};
}

int run(RunArguments& arguments) {
    if (arguments.ranks < 1 || arguments.ranks > max_ranks)
        throw InputError(fmt::format("-n must be from 1 to {}", max_ranks));
    Job job;
    const PrivateRuntime runtime;
    arguments.plugin[ALLOT_OPTION_KEY_FILE] = host::RuntimeFolder().key_file();
    host::Plugin plugin(arguments.plugin, callbacks_for(arguments));
    const auto on_abort = [&job](int status, const std::string& message) {
        say(fmt::format("a rank aborted with status {}: {}", status, quote(message)));
        job.abort(status);
    };
    host::Server server(plugin, {.warn = say, .on_abort = on_abort});

    for (const std::vector<std::string>& environment : server.add_job(arguments.ranks))
        job.start(arguments.program.words, environment);
    return job.wait();
}

} // namespace

Command run_command() {
    const auto arguments = std::make_shared<RunArguments>();
    return {
        .name = "run",
        .summary = "Run a PMIx program as the client of a private server",
        .options =
            {
                cluster_option(arguments->plugin[ALLOT_OPTION_CLUSTER]),
                {"-n,--ranks", "N", "Start this many copies (default: 1)", &arguments->ranks},
                {"--policy", "POLICY",
                 "pack (default): leanest and used nodes first; low: lowest numbers",
                 &arguments->plugin[ALLOT_OPTION_POLICY]},
                {"--grace", "SECONDS", "From expiry until resources return (default: 30)",
                 &arguments->plugin[ALLOT_OPTION_GRACE]},
                {"-v,--verbose", "", "Print a line for each decision", &arguments->verbose},
                {"PROGRAM", "", "The program and its arguments", &arguments->program, true},
            },
        .examples = {"allot run -- ./my-pmix-program",
                     "allot run --cluster cluster.yaml -n 4 -- python3 workflow.py",
                     "allot run --cluster cluster.yaml -- sh -c 'allot alloc -N 2; allot status'"},
        .run = [arguments] { return run(*arguments); },
    };
}

} // namespace allot::cli
