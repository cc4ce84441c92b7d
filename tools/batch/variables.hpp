#pragma once

#include "tools/process/environment.hpp"

#include <cstdint>

// What the variables of batch systems and launchers mean for a task.

namespace allot::batch {

/// Whether a launcher or a batch system sets variables like this one for what it starts.
bool is_a_launchers(std::string_view entry);

/// Of a variable that a worker has and its launcher had not: whether it describes the node.
bool describes_the_node(std::string_view entry);

/// Removes the ranks, counts, bindings and node lists of a job or launcher that the submitter runs
/// in. The job's own id, name, array index and the like stay.
void remove_outer_ranks(process::Words& environment);

/// Without what would tie a Slurm command to the present job or step, or change what it prints.
process::Words outside_job(process::Words environment);

/// Where a rank runs.
struct RankPlace {
    std::vector<std::int64_t> cpus; ///< by the kernel's numbers
    std::int64_t cpu_count = 0;     ///< cores or threads, as its request counts them
    std::string host_file;          ///< names the node once for each of those
};

/// Keeps a rank's own mpirun or srun on the rank's CPUs.
void confine_launchers(const RankPlace& place, process::Words& environment);

/// Makes MPI_Init fail in a process that no launcher has started, where it would make a job of one
/// rank. The variables of any launcher override these.
void forbid_singletons(process::Words& environment);

} // namespace allot::batch
