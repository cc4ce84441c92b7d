#pragma once

#include "tools/batch/finding.hpp"

#include <optional>

// What `allot doctor` tries, whatever the batch system.

namespace allot::cli {

/// Its cores and GPUs, as hwloc sees them.
batch::Findings check_hardware();
/// Whether a server here can tell who connects, and whether tasks get cgroups.
batch::Findings check_kernel();
/// The mpirun on the PATH, and its libpmix.
batch::Finding check_mpi();
/// Starts a worker on each node of the job, which must reach this one. Nothing outside a job.
std::optional<batch::Finding> check_job();

} // namespace allot::cli
