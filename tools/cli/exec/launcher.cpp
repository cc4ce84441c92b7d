#include "tools/cli/exec/launcher.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm_steps.hpp"
#include "tools/cli/exec/flux.hpp"
#include "tools/cli/exec/srun.hpp"
#include "tools/ranks/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace allot::cli {
namespace {

using process::Task;
using process::Words;

/// Variables that describe one process or host, which the launcher sets anew for each rank.
constexpr std::array launcher_prefixes{"PMIX_", "PMI_",  "OMPI_",     "ORTE_",  "PRTE_",
                                       "SLURM", "FLUX_", "HOSTNAME=", "TMPDIR="};

bool is_the_launchers(std::string_view entry) {
    return std::ranges::any_of(launcher_prefixes,
                               [&](const char* prefix) { return entry.starts_with(prefix); });
}

/// A launcher that found these would take itself for a rank, or a tool, of another.
bool names_an_outer_job(std::string_view entry) {
    return (entry.starts_with("PMIX_") && !entry.starts_with("PMIX_MCA_")) ||
           entry.starts_with("FLUX_TASK_RANK=");
}

void append(Words& words, const Words& more) {
    words.insert(words.end(), more.begin(), more.end());
}

/// mpirun, prterun and prun pass on only the variables that they are told to.
void prepare_mpirun(const StepSpec& spec, LauncherRun& run) {
    Task& task = run.task;
    append(task.command,
           {"-n", std::to_string(spec.ranks.size()), "--host", node_of_each_rank(spec), "--map-by",
            "seq:oversubscribe", "--bind-to", "none"});
    if (spec.input_to_all)
        append(task.command, {"--stdin", "all"});
    for (const std::string& entry : task.environment)
        if (entry.starts_with(ranks::table_variable_prefix))
            append(task.command, {"-x", entry.substr(0, entry.find('='))});
    if (batch::in_slurm_job())
        add_slurm_agent(task.environment);
}

/// With prun, PRRTE 3.0 loses the variables of -x.
void prepare_prun(const StepSpec& spec, LauncherRun& run) {
    prepare_mpirun(spec, run);
    process::set_variable(run.task.environment, "PRTE_MCA_prte_fwd_environment", "1");
}

struct LauncherKind {
    std::string_view name; ///< how its file name starts, as in mpirun.openmpi
    void (*prepare)(const StepSpec&, LauncherRun&);
};

constexpr auto launcher_kinds = std::to_array<LauncherKind>({
    {"mpirun", prepare_mpirun},
    {"mpiexec", prepare_mpirun},
    {"prterun", prepare_mpirun},
    {"prun", prepare_prun},
    {"srun", prepare_srun},
    {"flux", prepare_flux},
});

const LauncherKind& kind_of(const std::string& program) {
    const std::string name = std::filesystem::path{program}.filename();
    for (const LauncherKind& kind : launcher_kinds)
        if (name.starts_with(kind.name))
            return kind;
    throw InputError(fmt::format(
        "{} is not one of the launchers fork, mpirun, prterun, prun, srun and flux", quote(name)));
}

/// srun starts an MPI program only with the --mpi that its site needs, so it is not chosen for one.
Words default_launcher(const StepSpec& spec) {
    if (process::find_variable(spec.environment, "FLUX_URI"))
        return {"flux"};
    if (!spec.is_mpi && slurm_job_of(spec))
        return {"srun"};
    return {"mpirun"};
}

} // namespace

void check_launcher(const Words& launcher) {
    if (!launcher.empty() && launcher != Words{"fork"})
        kind_of(launcher[0]);
}

bool is_forked(const StepSpec& spec) {
    if (!spec.launcher.empty())
        return spec.launcher[0] == "fork";
    return !spec.is_mpi && std::ranges::all_of(spec.ranks, ranks::is_this_host, &ranks::Rank::node);
}

std::string node_of_each_rank(const StepSpec& spec) {
    std::string nodes;
    for (const ranks::Rank& rank : spec.ranks)
        nodes.append(nodes.empty() ? "" : ",").append(rank.node);
    return nodes;
}

LauncherRun launcher_run(const StepSpec& spec) {
    Task task{.command = spec.launcher.empty() ? default_launcher(spec) : spec.launcher,
              .environment = spec.environment,
              .directory = spec.directory,
              .streams = spec.streams,
              .is_launcher = true};
    std::erase_if(task.environment, names_an_outer_job);
    ranks::RankTable table{.allocation = spec.allocation, .ranks = spec.ranks};
    std::ranges::remove_copy_if(spec.environment, std::back_inserter(table.environment),
                                is_the_launchers);
    // By this one, commands in a rank find the server. A PMIx client prefers the launcher's own.
    if (const auto server = process::find_variable(spec.environment, "PMIX_SERVER_URI"))
        process::set_variable(table.environment, "PMIX_SERVER_URI", *server);
    append(task.environment, ranks::variables_of(table));
    const LauncherKind& kind = kind_of(task.command[0]);
    LauncherRun run{std::move(task)};
    kind.prepare(spec, run);
    append(run.task.command, {process::own_path(), "rank"});
    append(run.task.command, run.rank_options);
    return run;
}

} // namespace allot::cli
