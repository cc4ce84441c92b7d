#pragma once

#include "matcher/text/idset.hpp"
#include "tools/process/environment.hpp"

#include <cstdint>

// What the variables of batch systems and launchers mean for a task.

namespace allot::batch {

/// Whether a launcher or a batch system sets variables like this one for what it starts.
bool is_a_launchers(std::string_view entry);

/// Of a variable that a worker has and its launcher had not: whether it describes the node.
bool describes_the_node(std::string_view entry);

/// Removes the ranks, counts, bindings and node lists of a job, launcher or task that the submitter
/// runs in. The job's own id, name, array index and the like stay.
void remove_outer_ranks(process::Words& environment);

/// Without what would tie a Slurm command to the present job or step, or change what it prints.
process::Words outside_job(process::Words environment);

/// Lists the variables that describe a task's slot, which what the task submits must not inherit.
inline constexpr const char* task_variables_variable = "ALLOT_TASK_VARIABLES";

/// Keeps a rank's own mpirun on the rank's CPUs.
void confine_mpirun(std::int64_t cpu_count, process::Words& variables);

/// The same for its srun, on a node of this process's job. `cpus` are by the kernel's numbers.
/// It takes effect through `intercept_slurm`.
void confine_srun(const IdSet& cpus, std::int64_t cpu_count, process::Words& variables);

/// Puts slurm_in_task.sh before Slurm's commands, if the PATH has those.
void intercept_slurm(process::Words& environment);

/// Makes MPI_Init fail in a process that no launcher has started, where it would make a job of one
/// rank. The variables of any launcher override these.
void forbid_singletons(process::Words& environment);

} // namespace allot::batch
