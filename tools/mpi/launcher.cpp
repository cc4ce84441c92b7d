#include "tools/mpi/launcher.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"
#include "tools/batch/variables.hpp"
#include "tools/process/install.hpp"
#include "tools/wire/contact.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace allot::mpi {
namespace {

using process::set_variable;

LauncherCommand with_hosts(LauncherJob job) {
    job.launcher.insert(job.launcher.end(),
                        {"-n", std::to_string(job.nodes.size()), "--host", joined(job.nodes, ","),
                         "--map-by", "seq:oversubscribe", "--bind-to", "none", "-x",
                         wire::worker_variable});
    return {std::move(job.launcher), std::move(job.environment)};
}

LauncherCommand for_mpirun(LauncherJob job) {
    if (job.may_spawn)
        add_preload(compat_library, job.environment);
    LauncherCommand run = with_hosts(std::move(job));
    run.uses_workers = batch::system_of_job() != nullptr;
    if (run.uses_workers) {
        start_daemons_through_workers(run.environment);
        set_variable(run.environment, "OMPI_MCA_ras", batch::mpirun_4_outside_job);
        set_variable(run.environment, "PRTE_MCA_ras", batch::mpirun_5_outside_job);
    }
    return run;
}

/// Hydra passes on all variables, and binds nothing.
LauncherCommand for_hydra(LauncherJob job) {
    job.launcher.insert(job.launcher.end(), {"-rmk", "user", "-hosts", hosts_for_hydra(job.nodes),
                                             "-n", std::to_string(job.nodes.size())});
    LauncherCommand run{std::move(job.launcher), std::move(job.environment),
                        batch::system_of_job() != nullptr};
    if (run.uses_workers)
        start_daemons_through_workers(run.environment);
    return run;
}

/// With prun, PRRTE 3.0 loses the variables of -x.
LauncherCommand for_prun(LauncherJob job) {
    set_variable(job.environment, "PRTE_MCA_prte_fwd_environment", "1");
    return with_hosts(std::move(job));
}

LauncherCommand for_batch_system(LauncherJob job) {
    const batch::System& system = *batch::system_of_launcher(job.launcher[0]);
    auto [command, environment] =
        system.launch_ranks({std::move(job.launcher), std::move(job.environment)}, job.nodes);
    return {std::move(command), std::move(environment)};
}

LauncherCommand for_spawn(LauncherJob job) {
    return {{}, std::move(job.environment), true, true};
}

struct LauncherKind {
    std::string_view name; ///< how its file name starts, as in mpirun.openmpi
    LauncherCommand (*command)(LauncherJob);
};

constexpr auto launcher_kinds = std::to_array<LauncherKind>({
    {"mpiexec.hydra", for_hydra},
    {"mpirun", for_mpirun},
    {"mpiexec", for_mpirun},
    {"prterun", for_mpirun},
    {"prun", for_prun},
});

LauncherKind kind_of(const std::string& program) {
    const std::string name = std::filesystem::path{program}.filename();
    for (const LauncherKind& kind : launcher_kinds)
        if (name.starts_with(kind.name))
            return kind;
    if (const batch::System* system = batch::system_of_launcher(program))
        return {system->names().launcher, for_batch_system};
    throw InputError(fmt::format(
        "{} is not one of the launchers fork, mpirun, mpiexec, prterun, prun, srun and flux",
        quote(name)));
}

} // namespace

void check_launcher(const std::string& program) {
    kind_of(program);
}

LauncherCommand command_for(LauncherJob job) {
    // A launcher that found this would take itself for a tool of that server.
    process::unset_variable(job.environment, "PMIX_SERVER_URI");
    const auto command =
        job.launcher[0] == spawning_program ? for_spawn : kind_of(job.launcher[0]).command;
    LauncherCommand run = command(std::move(job));
    run.command.insert(run.command.end(), {batch::allot_program(), "worker"});
    if (const batch::System* system = batch::system_of_job())
        std::ranges::copy(system->worker_options(), std::back_inserter(run.command));
    return run;
}

void add_preload(const std::string& name, Words& environment) {
    const std::string library = process::installed_library(name);
    if (library.find_first_of(" :") != std::string::npos)
        throw std::runtime_error(
            fmt::format("LD_PRELOAD cannot name {}, for its space or colon", quote(library)));
    const std::string others = process::find_variable(environment, "LD_PRELOAD").value_or("");
    set_variable(environment, "LD_PRELOAD", others.empty() ? library : others + ":" + library);
}

std::vector<std::pair<std::string, std::int64_t>> ranks_by_node(const Words& nodes) {
    std::vector<std::pair<std::string, std::int64_t>> runs;
    for (const std::string& node : nodes) {
        if (runs.empty() || runs.back().first != node)
            runs.emplace_back(node, 0);
        ++runs.back().second;
    }
    return runs;
}

std::string hosts_for_hydra(const Words& nodes) {
    Words hosts;
    for (const auto& [node, ranks] : ranks_by_node(nodes))
        hosts.push_back(fmt::format("{}:{}", node, ranks));
    return joined(hosts, ",");
}

void start_daemons_through_workers(Words& environment) {
    const std::string program = batch::allot_program();
    const std::string agent = program + " agent";
    const std::string script = process::installed_library("allot-agent");
    // A daemon that detached would be killed as a leftover. No daemon may start another or pass on
    // its messages, since any may leave.
    const std::initializer_list<std::pair<const char*, std::string_view>> settings{
        {"ALLOT_PROGRAM", program},
        {"HYDRA_LAUNCHER", "rsh"},
        {"HYDRA_LAUNCHER_EXEC", script},
        {"OMPI_MCA_plm", "rsh"},
        {"OMPI_MCA_plm_rsh_agent", agent},
        {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
        {"OMPI_MCA_plm_rsh_num_concurrent", "100000"},
        {"OMPI_MCA_orte_leave_session_attached", "1"},
        {"OMPI_MCA_routed_radix", "10000"},
        {"PRTE_MCA_rml_base_radix", "10000"},
        {"PRTE_MCA_plm", "ssh"},
        {"PRTE_MCA_plm_ssh_agent", agent},
        {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
        {"PRTE_MCA_plm_ssh_num_concurrent", "100000"},
        {"PRTE_MCA_prte_leave_session_attached", "1"}};
    for (const auto& [name, value] : settings)
        set_variable(environment, name, value);
    // Newer Slurms set these for srun, in every job.
    for (const char* name : {"HYDRA_BOOTSTRAP", "HYDRA_LAUNCHER_EXTRA_ARGS"})
        process::unset_variable(environment, name);
}

} // namespace allot::mpi
