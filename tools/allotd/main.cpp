#include "matcher/text/error.hpp"
#include "tools/allotd/serve.hpp"
#include "tools/command/scheduler_options.hpp"

#include <cstdint>
#include <limits>

namespace allot::allotd {
namespace {

std::vector<cli::Option> server_options(DaemonSettings& settings, std::int64_t& port) {
    return {
        {"--uri-file", "FILE", "Write the server's URI here once it is ready", &settings.uri_file},
        cli::plugin_option(settings.plugin, ALLOT_OPTION_STATE, "FILE",
                           "Keep the state in this SQLite file (default: in ~/.local/state/allot)"),
        {"--no-state", "", "Keep nothing across a restart", &settings.no_state},
        {"--listen", "NETWORK",
         "Accept other hosts on an interface or subnet: ib0, 10.1.0.0/16, all",
         &settings.server.listen},
        {"--insecure", "", "Admit other hosts with neither MUNGE nor a secret", &settings.insecure},
        {"--port", "PORT", "Listen on this TCP port (default: any that is free)", &port},
        {"--munge", "", "Admit every user whom MUNGE vouches for (default: only yourself)",
         &settings.server.munge},
        cli::plugin_option(settings.plugin, ALLOT_OPTION_KEY_FILE, "FILE",
                           "The operator's key, made if absent (default: in ~/.local/state/allot)"),
        {"--attach", "URI|FILE", "Be the scheduler of this running PRRTE", &settings.dvm},
        {"-q,--quiet", "", "Log only warnings and errors, not each decision", &settings.quiet},
    };
}

void check_choices(const DaemonSettings& settings) {
    if (settings.no_state && !settings.plugin.at(ALLOT_OPTION_STATE).empty())
        throw InputError("--no-state contradicts --state");
    if (settings.insecure && (settings.server.listen.empty() || settings.server.munge))
        throw InputError("--insecure is for --listen without --munge");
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
    allotd::DaemonSettings settings;
    std::int64_t port = 0;
    const cli::Command command{
        .name = "allotd",
        .summary = "A PMIx server that allocates a cluster. SIGHUP reloads it; SIGTERM stops it",
        .options = cli::all_options({cli::scheduler_options(settings.plugin),
                                     {cli::grace_option(settings.plugin)},
                                     allotd::server_options(settings, port),
                                     parent::options_for(settings.growth),
                                     cli::cap_options(settings.plugin)}),
        .examples =
            {"allotd &", "allotd --cluster cluster.yaml --state allot.db",
             "allotd --cluster cluster.yaml --munge --listen ib0 --uri-file /run/allot/uri"},
        .run =
            [&] {
                settings.server.port = allotd::checked_port(port);
                allotd::check_choices(settings);
                allotd::serve(settings);
                return cli::exit_ok;
            },
    };
    return cli::run_command_line(command, argc, argv);
}
