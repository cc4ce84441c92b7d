#pragma once

#include "tools/process/environment.hpp"

#include <string>

// How to start processes in this Slurm job, or in a further job that allot has added.

namespace allot::batch {

/// An option of `allot worker`. Slurm sends SIGKILL itself, after the site's KillWait.
inline constexpr const char* wait_for_slurm_to_kill = "--kill-wait=3600";

bool in_slurm_job();

/// The start of a command that runs a step in a job, beside its other steps and with all that it
/// holds. Append the nodes, the tasks and the program, and run it `outside_job`.
process::Words srun_in(const std::string& job);

/// The user's srun, with options that start one task on each of `nodes`, in their order.
process::Words srun_for_ranks(const process::Words& srun, const std::string& job,
                              const process::Words& nodes);

/// For a worker of a further job whose dispatcher has gone, so that the job costs no more. If the
/// dispatcher only `was_silent`, the fault may be this node's, and the first job must end first.
[[noreturn]] void cancel_own_job(const std::string& first_job, bool was_silent);

/// The path of the `allot` command, by which it is started on other nodes too.
std::string allot_program();

} // namespace allot::batch
