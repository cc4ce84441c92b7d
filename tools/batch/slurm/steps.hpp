#pragma once

#include "tools/batch/slurm/output.hpp"
#include "tools/batch/system.hpp"

// How to start processes in this Slurm job, or in a further job that allot has added. Each step
// runs beside the job's others, with all that the job holds of its nodes.

namespace allot::batch::slurm {

/// An option of `allot worker`. Slurm sends SIGKILL itself, after the site's KillWait.
inline constexpr const char* wait_for_slurm_to_kill = "--kill-wait=3600";

/// Tells this process which job holds these nodes from now on.
void note_holder(const JobRecord& job, const std::map<std::string, Share>& shares);

/// One step for each job, and each set of devices that it holds on a node.
std::vector<WorkerLaunch> steps_for_workers(const Words& nodes);

/// The user's srun, with options that start one task on each of `nodes`, in their order.
/// Throws InputError unless one job holds them all.
Words step_for_ranks(const Words& srun, const Words& nodes);

/// The options by which a rank's own srun stays on this node, and on these CPUs.
std::string options_for_own_steps(const IdSet& cpus);

} // namespace allot::batch::slurm
