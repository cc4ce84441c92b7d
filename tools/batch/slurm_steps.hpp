#pragma once

#include "tools/process/environment.hpp"

#include <string>
#include <utility>
#include <vector>

// How to start a process on a node of this Slurm job, or of a further job that allot has added.

namespace allot::batch {

/// Holds the name of the further jobs, if the cluster may grow through Slurm.
inline constexpr const char* further_jobs_variable = "ALLOT_SLURM_JOB_NAME";

bool in_slurm_job();

/// The id of the job that holds a host. For a further job it asks the controller.
/// Throws std::runtime_error if there is none.
std::string slurm_job_on(const std::string& host);

/// The start of a command that runs a step in a job, beside its other steps and with all that it
/// holds. Append the nodes, the tasks and the program. One srun cannot span two jobs.
process::Words srun_in(const std::string& job);

/// This process's environment, without what would tie a Slurm command to the present job or step,
/// or change what it prints.
process::Words environment_outside_job();

/// Variables that make Open MPI 4 and 5 start their daemons through `allot agent`, which reaches
/// every job. Their own way reaches only the first.
std::vector<std::pair<std::string, std::string>> mpirun_agent_variables();

/// The path of the `allot` command, by which it is started on other nodes too.
std::string allot_program();

} // namespace allot::batch
