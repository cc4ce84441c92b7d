#include "matcher/read/read.hpp"
#include "matcher/text/words.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/job/private_server.hpp"
#include "tools/cli/run/local_ranks.hpp"
#include "tools/client/find_server.hpp"
#include "tools/command/scheduler_options.hpp"
#include "tools/mpi/family.hpp"
#include "tools/mpi/launcher.hpp"
#include "tools/mpi/version.hpp"
#include "tools/preload/environment.hpp"
#include "tools/process/child.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"
#include "tools/rendezvous/runtime.hpp"
#include "tools/secret/secret.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace allot::cli {
namespace {

using process::own_path;
using process::set_variable;
using process::Words;

constexpr std::int64_t max_timeout = 86400;

struct WrapSettings {
    PrivateServerOptions own;
    std::string server;
    std::int64_t timeout = 10;
    bool is_auto = false;
    std::string agent_for;
    std::string secret_file;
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
/// well. The URI's semicolon travels as a percent sign. A secret travels only as a file's path.
void wrap_remote_daemons(const WrapSettings& settings, const std::string& uri, Words& environment) {
    const std::string encoded = swapped(uri, ';', '%');
    const std::string secret = process::variable(secret::secret_variable);
    const std::string secret_file = secret.starts_with('/') ? secret : "";
    for (const std::string& word : {own_path(), encoded, secret_file})
        if (!is_shell_word(word))
            throw Failure(exit_invalid,
                          fmt::format("a launcher cannot pass {} to a remote shell", quote(word)));
    const std::string agent =
        fmt::format("{} wrap --server {} --timeout {}{}{} --agent-for {} --", own_path(),
                    is_shell_word(settings.server) ? settings.server : encoded, settings.timeout,
                    settings.is_auto ? " --auto" : "",
                    secret_file.empty() ? "" : " --secret-file " + secret_file, encoded);
    for (const auto& [variable, daemon] : {std::pair{"OMPI_MCA_orte_launch_agent", "orted"},
                                           std::pair{"PRTE_MCA_prte_launch_agent", "prted"}})
        set_variable(environment, variable,
                     fmt::format("{} {}", agent, process::variable(variable, daemon)));
}

/// A file is better than the URI in it, since it leads to a restarted allotd too. But on another
/// host the same path may be another allotd's.
std::string server_for_agent(const WrapSettings& settings) {
    const std::string uri = swapped(settings.agent_for, '%', ';');
    return process::first_line_in(settings.server) == uri ? settings.server : uri;
}

/// Under a batch system's launcher no user can preload the PMIx server, so the ranks are preloaded.
const batch::System* system_that_preloads_ranks(const WrapSettings& settings) {
    const batch::System* system = batch::system_of_launcher(settings.launcher.words.front());
    return system != nullptr && system->hides_pmix_server() ? system : nullptr;
}

bool preloads_ranks(const WrapSettings& settings) {
    return system_that_preloads_ranks(settings) != nullptr;
}

batch::LauncherLine launcher_line(const WrapSettings& settings, Words environment) {
    batch::LauncherLine line{settings.launcher.words, std::move(environment)};
    if (const batch::System* system = system_that_preloads_ranks(settings))
        system->pass_to_ranks(line, {"LD_PRELOAD", "ALLOT_SERVER", secret::secret_variable,
                                     rendezvous::runtime_variable, wire::dispatcher_variable,
                                     preload::relay_variable, preload::program_variable});
    return line;
}

Words wrapped_environment(const WrapSettings& settings) {
    Words environment = process::own_environment();
    for (const std::string& library : preloads_ranks(settings)
                                          ? Words{"allot-client.so"}
                                          : Words{mpi::compat_library, preload::library_name})
        mpi::add_preload(library, environment);
    set_variable(environment, preload::program_variable, own_path());
    if (settings.is_auto)
        set_variable(environment, preload::auto_variable, "1");
    return environment;
}

void relay_to(const std::string& server, const WrapSettings& settings, Words& environment) {
    // For the ranks' own tools. A launcher that found PMIX_SERVER_URI would take itself for one.
    set_variable(environment, "ALLOT_SERVER", server);
    set_variable(environment, preload::relay_variable,
                 fmt::format("{}\nrelay\n{}\n{}", own_path(), server, settings.timeout));
}

[[noreturn]] void become_launcher(const WrapSettings& settings, const Words& environment) {
    const batch::LauncherLine line = launcher_line(settings, environment);
    process::replace_own_environment(line.environment);
    process::become(line.command);
}

/// Whether any option is given that the plugin inside a launcher cannot take.
bool needs_own_server(const PrivateServerOptions& options) {
    return options.growth.is_given() || std::ranges::any_of(options.plugin, [](auto& option) {
               return option.first != ALLOT_OPTION_CLUSTER && !option.second.empty();
           });
}

[[noreturn]] void use_allotd(WrapSettings settings) {
    if (!settings.own.plugin[ALLOT_OPTION_CLUSTER].empty() || settings.own.verbose ||
        needs_own_server(settings.own))
        throw Failure(exit_invalid,
                      "with --server, the cluster and the log are allotd's, and so are the options "
                      "of the scheduler");
    Words environment = wrapped_environment(settings);
    if (settings.agent_for.empty()) {
        const std::string uri = client::find_server(settings.server);
        settings.server =
            access(settings.server.c_str(), R_OK) == 0 ? absolute(settings.server) : uri;
        wrap_remote_daemons(settings, uri, environment);
    } else {
        settings.server = server_for_agent(settings);
    }
    if (!settings.secret_file.empty())
        set_variable(environment, secret::secret_variable, settings.secret_file);
    relay_to(settings.server, settings, environment);
    become_launcher(settings, environment);
}

[[noreturn]] void use_plugin(WrapSettings settings) {
    Words environment = wrapped_environment(settings);
    if (const std::string& cluster = settings.own.plugin[ALLOT_OPTION_CLUSTER]; !cluster.empty()) {
        // A launcher would bury the message under its own.
        read_cluster(cluster);
        set_variable(environment, preload::cluster_variable, absolute(cluster));
    }
    if (settings.own.verbose)
        set_variable(environment, preload::verbose_variable, "1");
    become_launcher(settings, environment);
}

bool chooses_binding(const batch::LauncherLine& line) {
    const auto mentions_binding = [](std::string_view word) {
        const std::string text = lower_case(word);
        return std::ranges::any_of(
            std::array{"-bind", "binding_policy", ":pe=", "cpus-per-", "rankfile", "-list",
                       "cpu-set"},
            [&](const char* mark) { return text.find(mark) != std::string::npos; });
    };
    return std::ranges::any_of(line.command, mentions_binding) ||
           std::ranges::any_of(line.environment, [&](const std::string& entry) {
               return entry.find("_MCA_") < entry.find('=') && mentions_binding(entry);
           });
}

/// A batch system passes the environment on to the launcher's daemons, and so the relay's command
/// and the secret.
int use_own_server(WrapSettings settings) {
    if (const std::string& launcher = settings.launcher.words.front();
        settings.own.growth.grow && !preloads_ranks(settings) &&
        !mpi::survives_lost_daemons(launcher)) {
        fmt::print(
            stderr,
            "allot: {} may not survive the loss of a node, so borrowed nodes stay to the end\n",
            quote(launcher));
        settings.own.growth.linger = "unlimited";
    }
    LocalRanks job;
    const PrivateServer server(settings.own, "allot");
    Words environment = wrapped_environment(settings);
    relay_to(server.uri(), settings, environment);
    batch::LauncherLine line = launcher_line(settings, std::move(environment));
    if (const batch::System* system = batch::enclosing_system();
        !preloads_ranks(settings) && system != nullptr) {
        if (server.grows_by_jobs() || !system->is_known_to_mpirun())
            mpi::start_daemons_through_workers(line.environment);
        set_variable(line.environment, preload::in_job_variable, "1");
        if (!chooses_binding(line))
            set_variable(line.environment, preload::default_binding_variable, "1");
    }
    job.start(line.command, line.environment);
    return job.wait();
}

/// Hydra is no PMIx server, so its ranks connect to allot's as tools.
int wrap_hydra(WrapSettings settings) {
    LocalRanks job;
    std::optional<PrivateServer> server;
    // A proxy that is lost ends the whole program.
    if (settings.own.growth.grow)
        settings.own.growth.linger = "unlimited";
    const std::string uri = settings.server.empty() ? server.emplace(settings.own, "allot").uri()
                                                    : client::find_server(settings.server);
    Words environment = process::own_environment();
    set_variable(environment, "PMIX_SERVER_URI", uri);
    if (server && batch::enclosing_system() != nullptr)
        mpi::start_daemons_through_workers(environment);
    job.start(settings.launcher.words, environment);
    return job.wait();
}

int wrap(const WrapSettings& settings) {
    if (settings.timeout < 1 || settings.timeout > max_timeout)
        throw Failure(exit_invalid, fmt::format("--timeout must be from 1 to {}", max_timeout));
    if (mpi::is_hydra(settings.launcher.words.front()))
        return wrap_hydra(settings);
    if (!settings.server.empty())
        use_allotd(settings);
    if (batch::enclosing_system() != nullptr || preloads_ranks(settings) ||
        needs_own_server(settings.own))
        return use_own_server(settings);
    use_plugin(settings);
}

} // namespace

Command wrap_command() {
    const auto settings = std::make_shared<WrapSettings>();
    settings->own.growth.adapts_linger = false; // mpirun cannot always use a node again
    return {
        .name = "wrap",
        .summary = "Run mpirun, mpiexec, prte or srun so that its ranks can ask for resources",
        .options = all_options(
            {options_for(settings->own),
             {{"--auto", "", "Grant a core to each spawned process that has no slot, until it ends",
               &settings->is_auto},
              {"--server", "URI|FILE", "Have this allotd answer, for the ranks of every host",
               &settings->server},
              {"--timeout", "SECONDS", "Fail requests if allotd is silent this long (default: 10)",
               &settings->timeout},
              {"--agent-for", "URI", "Set by `allot wrap` itself, for the daemons of other hosts",
               &settings->agent_for},
              {"--secret-file", "FILE", "Set by `allot wrap` itself, from a path in ALLOT_SECRET",
               &settings->secret_file},
              {"LAUNCHER", "", "The launcher and its arguments", &settings->launcher, true}}}),
        .examples = {"allot wrap -- mpirun -n 1 --bind-to core ./elastic",
                     "allot wrap --grow 8 -- mpirun -n 1 ./elastic",
                     "allot wrap -- srun --mpi=pmix ./app",
                     "allot wrap --server allotd.uri -- mpirun --hostfile hosts ./elastic"},
        .run = [settings] { return wrap(*settings); }};
}

} // namespace allot::cli
