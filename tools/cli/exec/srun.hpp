#pragma once

#include "tools/cli/exec/launcher.hpp"

namespace allot::cli {

/// The Slurm job that holds all the ranks' nodes, if one does. One srun cannot span two.
std::optional<std::string> slurm_job_of(const StepSpec& spec);

/// Completes an srun command, but for its program. Throws InputError.
void prepare_srun(const StepSpec& spec, LauncherRun& run);

/// Has mpirun start its daemons through `allot agent`, which reaches further jobs too.
void add_slurm_agent(process::Words& environment);

} // namespace allot::cli
