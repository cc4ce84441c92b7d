#include "matcher/read/read.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/launch/process.hpp"
#include "tools/host/install.hpp"
#include "tools/host/process.hpp"
#include "tools/host/runtime.hpp"
#include "tools/preload/environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace allot::cli {
namespace {

constexpr std::int64_t max_timeout = 86400;

struct Settings {
    std::string cluster;
    std::string server;
    std::int64_t timeout = 10;
    bool verbose = false;
    std::string agent_for;
    Program launcher;
};

std::string absolute(const std::string& path) {
    return std::filesystem::absolute(path);
}

/// Launchers split their agent at spaces, and hand it unquoted to a remote shell.
bool is_shell_word(std::string_view word) {
    return std::ranges::all_of(word, [](unsigned char c) {
        return std::isalnum(c) != 0 || std::string_view{"/._-+:,@=%"}.find(c) != std::string::npos;
    });
}

std::string swapped(std::string text, char from, char to) {
    std::ranges::replace(text, from, to);
    return text;
}

/// ssh passes on no environment, so the daemons of other hosts are started through `allot wrap` as
/// well. The URI's semicolon travels as a percent sign.
void wrap_remote_daemons(const Settings& settings, const std::string& uri) {
    const std::string encoded = swapped(uri, ';', '%');
    for (const std::string& word : {own_path(), encoded})
        if (!is_shell_word(word))
            throw Failure(exit_invalid,
                          fmt::format("a launcher cannot pass {} to a remote shell", quote(word)));
    const std::string agent = fmt::format(
        "{} wrap --server {} --timeout {} --agent-for {} --", own_path(),
        is_shell_word(settings.server) ? settings.server : encoded, settings.timeout, encoded);
    for (const auto& [variable, daemon] : {std::pair{"OMPI_MCA_orte_launch_agent", "orted"},
                                           std::pair{"PRTE_MCA_prte_launch_agent", "prted"}})
        setenv(variable, fmt::format("{} {}", agent, host::variable(variable, daemon)).c_str(), 1);
}

/// A file is better than the URI in it, since it leads to a restarted allotd too. But on another
/// host the same path may be another allotd's.
std::string server_for_agent(const Settings& settings) {
    const std::string uri = swapped(settings.agent_for, '%', ';');
    std::string line;
    std::getline(std::ifstream{settings.server}, line);
    return line == uri ? settings.server : uri;
}

void use_allotd(Settings settings) {
    if (!settings.cluster.empty() || settings.verbose)
        throw Failure(exit_invalid, "with --server, the cluster and the log are allotd's");
    if (settings.timeout < 1 || settings.timeout > max_timeout)
        throw Failure(exit_invalid, fmt::format("--timeout must be from 1 to {}", max_timeout));
    if (settings.agent_for.empty()) {
        const std::string uri = host::find_server(settings.server);
        settings.server =
            access(settings.server.c_str(), R_OK) == 0 ? absolute(settings.server) : uri;
        wrap_remote_daemons(settings, uri);
    } else {
        settings.server = server_for_agent(settings);
    }
    setenv(preload::relay_variable,
           fmt::format("{}\nrelay\n{}\n{}", own_path(), settings.server, settings.timeout).c_str(),
           1);
}

void use_plugin(const Settings& settings) {
    if (!settings.cluster.empty()) {
        // A launcher would bury the message under its own.
        read_cluster(settings.cluster);
        setenv(preload::cluster_variable, absolute(settings.cluster).c_str(), 1);
    }
    if (settings.verbose)
        setenv(preload::verbose_variable, "1", 1);
}

void add_preload() {
    const std::string library = host::installed_library(preload::library_name);
    if (library.find_first_of(" :") != std::string::npos)
        throw Failure(exit_failure, fmt::format("LD_PRELOAD cannot name {}, for its space or colon",
                                                quote(library)));
    const std::string others = host::variable("LD_PRELOAD");
    setenv("LD_PRELOAD", (others.empty() ? library : others + ":" + library).c_str(), 1);
}

int wrap(const Settings& settings) {
    if (settings.server.empty())
        use_plugin(settings);
    else
        use_allotd(settings);
    add_preload();
    become(settings.launcher.words);
}

} // namespace

Command wrap_command() {
    const auto settings = std::make_shared<Settings>();
    return {
        .name = "wrap",
        .summary = "Run mpirun or prte so that its ranks can ask for resources",
        .options =
            {cluster_option(settings->cluster),
             {"-v,--verbose", "", "Print each decision on standard error", &settings->verbose},
             {"--server", "URI|FILE", "Have this allotd answer, for the ranks of every host",
              &settings->server},
             {"--timeout", "SECONDS", "Fail requests if allotd is silent this long (default: 10)",
              &settings->timeout},
             {"--agent-for", "URI", "Set by `allot wrap` itself, for the daemons of other hosts",
              &settings->agent_for},
             {"LAUNCHER", "", "The launcher and its arguments", &settings->launcher, true}},
        .examples = {"allot wrap -- mpirun -n 1 --bind-to core ./elastic",
                     "allot wrap --server allotd.uri -- mpirun --hostfile hosts ./elastic"},
        .run = [settings] { return wrap(*settings); }};
}

} // namespace allot::cli
