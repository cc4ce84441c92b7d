#pragma once

#include "tools/process/environment.hpp"

// A launcher wires MPI up, and does no more: what it starts for each rank is a worker, which gets
// the rank from the dispatcher and reports on it as any worker does.

namespace allot::mpi {

using process::Words;

/// Throws InputError unless it is the name or path of a known launcher.
void check_launcher(const std::string& program);

struct LauncherJob {
    Words launcher;
    Words nodes; ///< of each rank
    Words environment;
};

struct LauncherCommand {
    Words command; ///< more options of `allot worker` may be appended
    Words environment;
    /// It starts its daemons through the workers, and so may run on any node.
    bool uses_workers = false;
};

/// Throws std::runtime_error.
LauncherCommand command_for(LauncherJob job);

/// Has Open MPI and Hydra start their daemons through `allot agent`, and so through the workers,
/// which reach every job. Their own way reaches only the first, and costs a job step.
void start_daemons_through_workers(Words& environment);

} // namespace allot::mpi
