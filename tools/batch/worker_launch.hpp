#pragma once

#include "tools/batch/report.hpp"
#include "tools/process/environment.hpp"

#include <functional>

namespace allot::batch {

/// A command that starts a worker on each of some nodes.
struct WorkerLaunch {
    enum class Launcher : std::uint8_t { none, srun, flux, pbsdsh, mpirun };

    Launcher launcher = Launcher::none;
    /// If there are none, the launcher chooses, and the workers only report their nodes.
    process::Words nodes;
    process::Words command; ///< more options of `allot worker` may be appended
    process::Words environment;
    std::string slurm_job;

    /// Whether the worker's environment is `environment` and what its node adds.
    bool passes_environment() const {
        return launcher != Launcher::pbsdsh && launcher != Launcher::mpirun;
    }
    /// The others' workers are known by their place in `nodes`, which may have aliases.
    bool knows_node_names() const {
        return launcher != Launcher::none && launcher != Launcher::mpirun;
    }
    /// srun would kill all its workers on SIGTERM, or when it loses touch with one of them.
    /// Killed without warning, it leaves them running.
    bool is_killed_once_they_run() const { return launcher == Launcher::srun && !nodes.empty(); }
};

/// Blocks until each node's worker has reported its hardware. Throws std::runtime_error.
using StartWorkers = std::function<NodeReports(WorkerLaunch)>;

/// Through the batch system that this process runs in, or else through mpirun. `nodes` must be all
/// other nodes, or only this one. Throws std::runtime_error.
WorkerLaunch launch_on(const process::Words& nodes);

WorkerLaunch launch_by_srun(const std::string& job, const process::Words& nodes);
/// With no `brokers`, on all those of the instance.
WorkerLaunch launch_by_flux(const process::Words& nodes, const std::string& brokers = "");
WorkerLaunch launch_by_pbsdsh(const process::Words& nodes);

/// Whether launch_on would use a batch system.
bool has_batch_launcher();

} // namespace allot::batch
