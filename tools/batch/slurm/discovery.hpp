#pragma once

#include "tools/batch/slurm/commands.hpp"
#include "tools/batch/system.hpp"

namespace allot::batch::slurm {

/// Starts a worker on each of a job's nodes, and finds what the job holds there. `options` are for
/// the workers.
BatchJob start_in(std::span<const JobRecord> components, const Commands& slurm, Workers& workers,
                  const WorkerOwner& owner, const Words& options, const Interrupt* interrupt);

/// Cuts a node's report down to the job's share. `node` is null where the site keeps it private.
void keep_share(const Share& held, const NodeRecord* node, NodeReport& report);

/// Notes what Slurm has told a step's task of its CPUs and GPUs.
void complete_report(NodeReport& report);

} // namespace allot::batch::slurm
