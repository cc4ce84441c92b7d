#pragma once

#include "tools/process/environment.hpp"

// A launcher wires MPI up, and does no more: what it starts for each rank is a worker, which gets
// the rank from the dispatcher and reports on it as any worker does.

namespace allot::mpi {

using process::Words;

/// Stands for the launcher of ranks that a running MPI program spawns.
inline constexpr const char* spawning_program = "MPI_Comm_spawn";

/// Throws InputError unless it is the name or path of a known launcher.
void check_launcher(const std::string& program);

struct LauncherJob {
    Words launcher;
    Words nodes; ///< of each rank
    Words environment;
    bool may_spawn = false; ///< its ranks may spawn more, on nodes that come and go
};

struct LauncherCommand {
    Words command; ///< more options of `allot worker` may be appended
    Words environment;
    /// It starts its daemons through the workers, and so may run on any node.
    bool uses_workers = false;
    bool is_to_be_spawned = false; ///< `command` is each rank's, and there is no launcher to run
};

/// Throws std::runtime_error.
LauncherCommand command_for(LauncherJob job);

/// Adds one of allot's libraries to LD_PRELOAD. Throws std::runtime_error.
void add_preload(const std::string& name, Words& environment);

/// The library of tools/compat.
inline constexpr const char* compat_library = "allot-mpirun.so";

/// The runs of equal names among the nodes of some ranks, each with its length.
std::vector<std::pair<std::string, std::int64_t>> ranks_by_node(const Words& nodes);
/// "n0:2,n1:2"
std::string hosts_for_hydra(const process::Words& nodes);

/// Has Open MPI and Hydra start their daemons through `allot agent`, and so through the workers,
/// which reach every job. Their own way reaches only the first, and costs a job step.
void start_daemons_through_workers(Words& environment);

} // namespace allot::mpi
