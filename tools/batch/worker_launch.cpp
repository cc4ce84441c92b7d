#include "tools/batch/worker_launch.hpp"

#include "matcher/text/hostlist.hpp"
#include "tools/batch/flux.hpp"
#include "tools/batch/slurm_steps.hpp"
#include "tools/batch/variables.hpp"
#include "tools/host/process.hpp"
#include "tools/ranks/rank.hpp"

#include <fmt/format.h>

namespace allot::batch {
namespace {

using process::Words;
using Launcher = WorkerLaunch::Launcher;

WorkerLaunch launch_with(Launcher launcher, const Words& nodes, Words command) {
    command.insert(command.end(), {allot_program(), "worker"});
    Words environment = process::own_environment();
    remove_outer_ranks(environment);
    process::unset_variable(environment, "PMIX_SERVER_URI"); // mpirun would take itself for a tool
    if (launcher == Launcher::srun || launcher == Launcher::flux)
        environment = outside_job(std::move(environment));
    return {launcher, nodes, std::move(command), std::move(environment)};
}

} // namespace

WorkerLaunch launch_by_srun(const std::string& job, const Words& nodes) {
    Words srun = srun_in(job);
    srun.insert(srun.end(),
                {fmt::format("--nodelist={}", fold_hostlist(nodes)),
                 fmt::format("--nodes={}", nodes.size()), fmt::format("--ntasks={}", nodes.size()),
                 "--ntasks-per-node=1", "--mpi=none", "--no-kill", "--kill-on-bad-exit=0",
                 "--wait=0", "--input=none", "--job-name=allot-worker"});
    WorkerLaunch launch = launch_with(Launcher::srun, nodes, std::move(srun));
    launch.command.emplace_back(wait_for_slurm_to_kill);
    launch.slurm_job = job;
    return launch;
}

WorkerLaunch launch_by_flux(const Words& nodes, const std::string& brokers) {
    Words flux{"flux", "exec", "--noinput"};
    if (!brokers.empty())
        flux.push_back("--rank=" + brokers);
    return launch_with(Launcher::flux, nodes, std::move(flux));
}

WorkerLaunch launch_by_pbsdsh(const Words& nodes) {
    return launch_with(Launcher::pbsdsh, nodes, {"pbsdsh", "--"});
}

bool has_batch_launcher() {
    return !host::variable("FLUX_URI").empty() || in_slurm_job() ||
           !host::variable("PBS_JOBID").empty();
}

WorkerLaunch launch_on(const Words& nodes) {
    if (ranks::is_this_host(nodes.front()))
        return launch_with(Launcher::none, nodes, {});
    if (!host::variable("FLUX_URI").empty())
        return launch_by_flux(nodes, flux_brokers_on(nodes));
    if (in_slurm_job())
        return launch_by_srun(host::variable("SLURM_JOB_ID"), nodes);
    if (has_batch_launcher())
        return launch_by_pbsdsh(nodes);
    return launch_with(Launcher::mpirun, nodes,
                       {"mpirun", "-n", std::to_string(nodes.size()), "--host",
                        fmt::to_string(fmt::join(nodes, ",")), "--map-by", "seq:oversubscribe",
                        "--bind-to", "none", "-x", "ALLOT_WORKER"});
}

} // namespace allot::batch
