#pragma once

// The variables with Slurm in their names that code outside this folder needs.

namespace allot::batch::slurm {

inline constexpr const char* rank_variable = "SLURM_PROCID";
inline constexpr const char* node_variable = "SLURMD_NODENAME";
/// allot's own: the time between two looks at a job, under any batch system.
inline constexpr const char* poll_variable = "ALLOT_SLURM_POLL";

} // namespace allot::batch::slurm
