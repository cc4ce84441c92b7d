#include "matcher/text/error.hpp"
#include "tools/allotd/serve.hpp"
#include "tools/command/scheduler_options.hpp"

#include <cstdint>
#include <limits>

namespace allot::allotd {
namespace {

std::vector<cli::Option> server_options(Settings& settings, std::int64_t& port) {
    return {
        {"--uri-file", "FILE", "Write the server's URI here once it is ready", &settings.uri_file},
        cli::plugin_option(settings.plugin, ALLOT_OPTION_STATE, "FILE",
                           "Keep allocations across restarts, in this SQLite file"),
        {"--listen", "NETWORK",
         "Accept other hosts on an interface or subnet: ib0, 10.1.0.0/16, all",
         &settings.server.listen},
        {"--port", "PORT", "Listen on this TCP port (default: any that is free)", &port},
        {"--munge", "", "Admit every user whom MUNGE vouches for (default: only yourself)",
         &settings.server.munge},
        cli::plugin_option(settings.plugin, ALLOT_OPTION_KEY_FILE, "FILE",
                           "The operator's key, made if absent (default: in your runtime folder)"),
        {"--attach", "URI|FILE", "Be the scheduler of this running PRRTE", &settings.dvm},
        {"-q,--quiet", "", "Log only warnings and errors, not each decision", &settings.quiet},
    };
}

std::vector<cli::Option> cap_options(host::PluginOptions& plugin) {
    const auto cap = [&](const char* key, const char* help) {
        return cli::plugin_option(plugin, key, "N", help);
    };
    return {
        cap(ALLOT_OPTION_USER_MAX_NODES, "The most nodes that one user may hold"),
        cap(ALLOT_OPTION_USER_MAX_CORES, "The most cores that one user may hold"),
        cap(ALLOT_OPTION_USER_MAX_GPUS, "The most GPUs that one user may hold"),
        cap(ALLOT_OPTION_USER_MAX_ALLOCATIONS, "The most allocations of one user"),
        cap(ALLOT_OPTION_USER_MAX_WAITING, "The most waiting requests of one user"),
        cap(ALLOT_OPTION_MAX_WAITING, "The most waiting requests (default: 100000)"),
        cap(ALLOT_OPTION_MAX_HISTORY, "Finished requests to remember (default: 10000)"),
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
        .options = cli::all_options({cli::scheduler_options(settings.plugin),
                                     {cli::grace_option(settings.plugin)},
                                     allotd::server_options(settings, port),
                                     parent::options_for(settings.growth),
                                     allotd::cap_options(settings.plugin)}),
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
