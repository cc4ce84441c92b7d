#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/job/private_server.hpp"
#include "tools/cli/run/local_ranks.hpp"
#include "tools/command/scheduler_options.hpp"

#include <fmt/core.h>

namespace allot::cli {
namespace {

constexpr std::int64_t max_ranks = 4096;

struct RunArguments {
    PrivateServerOptions server;
    std::int64_t ranks = 1;
    Program program;
};

int run(RunArguments& arguments) {
    if (arguments.ranks < 1 || arguments.ranks > max_ranks)
        throw InputError(fmt::format("-n must be from 1 to {}", max_ranks));
    LocalRanks job;
    PrivateServer server(arguments.server, "allot run", [&job](int status, const auto& message) {
        fmt::print(stderr, "allot run: a rank aborted with status {}: {}\n", status,
                   quote(message));
        job.abort(status);
    });
    for (process::Words& environment : server.server().add_job(arguments.ranks)) {
        process::set_variable(environment, "PMIX_SERVER_URI", server.uri());
        // Under its own mpiexec, MPICH 5 would take our variables for a sign that it is to use
        // PMIx.
        process::set_variable(environment, "MPIR_PARAM_PMI_VERSION", "1");
        job.start(arguments.program.words, environment);
    }
    return job.wait();
}

} // namespace

Command run_command() {
    const auto arguments = std::make_shared<RunArguments>();
    return {
        .name = "run",
        .summary = "Run a PMIx program as the client of a private server",
        .options = all_options(
            {options_for(arguments->server),
             {{"-n,--ranks", "N", "Start this many copies (default: 1)", &arguments->ranks},
              {"PROGRAM", "", "The program and its arguments", &arguments->program, true}}}),
        .examples = {"allot run -- ./my-pmix-program", "allot run --grow 8 -- ./workflow",
                     "allot run --cluster cluster.yaml -n 4 -- python3 workflow.py",
                     "allot run --cluster cluster.yaml -- sh -c 'allot alloc -N 2; allot status'"},
        .run = [arguments] { return run(*arguments); },
    };
}

} // namespace allot::cli
