#include "matcher/text/error.hpp"
#include "tools/allotd/serve.hpp"
#include "tools/command/command.hpp"

#include <cstdint>
#include <limits>

namespace allot::allotd {
namespace {

/// An option that goes to the plugin under the same name, and that the plugin checks.
cli::Option plugin_option(Settings& settings, const std::string& key, const char* value,
                          const char* help) {
    return {"--" + key, value, help, &settings.plugin[key]};
}

std::vector<cli::Option> options(Settings& settings, std::int64_t& port) {
    const auto passed = [&](const char* key, const char* value, const char* help) {
        return plugin_option(settings, key, value, help);
    };
    return {
        cli::cluster_option(settings.plugin[ALLOT_OPTION_CLUSTER]),
        {"--uri-file", "FILE", "Write the server's URI here once it is ready", &settings.uri_file},
        passed(ALLOT_OPTION_STATE, "FILE", "Keep allocations across restarts, in this SQLite file"),
        passed(ALLOT_OPTION_POLICY, "POLICY",
               "pack (default): leanest and used nodes first; low: lowest numbers"),
        passed(ALLOT_OPTION_GRACE, "SECONDS", "From expiry until resources return (default: 30)"),
        {"--listen", "NETWORK", "Accept other hosts on this interface or subnet: ib0, 10.1.0.0/16",
         &settings.server.listen},
        {"--port", "PORT", "Listen on this TCP port (default: any that is free)", &port},
        {"--munge", "", "Admit every user whom MUNGE vouches for (default: only yourself)",
         &settings.server.munge},
        passed(ALLOT_OPTION_KEY_FILE, "FILE",
               "The operator's key, made if absent (default: in your runtime folder)"),
        passed(ALLOT_OPTION_USER_MAX_NODES, "N", "The most nodes that one user may hold"),
        passed(ALLOT_OPTION_USER_MAX_CORES, "N", "The most cores that one user may hold"),
        passed(ALLOT_OPTION_USER_MAX_GPUS, "N", "The most GPUs that one user may hold"),
        passed(ALLOT_OPTION_USER_MAX_ALLOCATIONS, "N", "The most allocations of one user"),
        passed(ALLOT_OPTION_USER_MAX_WAITING, "N", "The most waiting requests of one user"),
        passed(ALLOT_OPTION_MAX_WAITING, "N", "The most waiting requests (default: 100000)"),
        passed(ALLOT_OPTION_MAX_HISTORY, "N", "Finished requests to remember (default: 10000)"),
        passed(ALLOT_OPTION_WORK_LIMIT, "STEPS", "Steps of search before the verdict is undecided"),
        {"--attach", "URI|FILE", "Be the scheduler of this running PRRTE", &settings.dvm},
        {"-q,--quiet", "", "Log only warnings and errors, not each decision", &settings.quiet},
    };
}

int checked_port(std::int64_t port) {
    if (port < 0 || port > std::numeric_limits<std::uint16_t>::max())
        throw InputError("--port must be from 0 to 65535");
    return static_cast<int>(port);
}

} // namespace
} // namespace allot::allotd

int main(int argc, char** argv) {
    using namespace allot;
    allotd::Settings settings;
    std::int64_t port = 0;
    const cli::Command command{
        .name = "allotd",
        .summary = "A PMIx server that allocates a cluster. SIGHUP reloads it; SIGTERM stops it",
        .options = allotd::options(settings, port),
        .examples =
            {"allotd &", "allotd --cluster cluster.yaml --state allot.db",
             "allotd --cluster cluster.yaml --munge --listen ib0 --uri-file /run/allot/uri"},
        .run =
            [&] {
                settings.server.port = allotd::checked_port(port);
                allotd::serve(settings);
                return cli::exit_ok;
            },
    };
    return cli::run_command_line(command, argc, argv);
}
