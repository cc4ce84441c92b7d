#pragma once

#include "matcher/text/idset.hpp"
#include "tools/process/environment.hpp"

#include <cstdint>

// What the variables of batch systems and launchers mean for a task.

namespace allot::batch {

bool starts_with_any(std::string_view entry, std::initializer_list<std::string_view> prefixes);

/// Whether a launcher or a batch system sets variables like this one for what it starts.
bool is_a_launchers(std::string_view entry);

/// Of a variable that a worker has and its launcher had not: whether it describes the node.
bool describes_the_node(std::string_view entry);

/// Removes the ranks, counts, bindings and node lists of a job, launcher or task that the submitter
/// runs in. The job's own id, name, array index and the like stay.
void remove_outer_ranks(process::Words& environment);

/// Leave out Open MPI's components for batch systems. PRRTE has renamed only its `ras` for PBS.
inline constexpr const char* mpirun_4_outside_job = "^slurm,tm";
inline constexpr const char* mpirun_5_outside_job = "^slurm,pbs";

/// Lists the variables that describe a task's slot, which what the task submits must not inherit.
inline constexpr const char* task_variables_variable = "ALLOT_TASK_VARIABLES";

/// Keeps what a rank launches by itself on its CPUs, which are by the kernel's numbers. For a batch
/// system's launcher that takes effect through `intercept_commands`.
void confine_launchers(const IdSet& cpus, std::int64_t cpu_count, process::Words& variables);
void intercept_commands(process::Words& environment);

/// Makes MPI_Init fail in a process that no launcher has started, where it would make a job of one
/// rank. The variables of any launcher override these.
void forbid_singletons(process::Words& environment);

} // namespace allot::batch
