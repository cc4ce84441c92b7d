#pragma once

#include "tools/batch/slurm/parent.hpp"

namespace allot::batch::slurm {

/// A Slurm job that cannot outlive allot. Its salloc runs `cat` on a socket from this process, and
/// ends the job when that closes. In case salloc is killed together with allot, each of the job's
/// workers cancels the job when its connection to allot breaks.
std::unique_ptr<Lease> further_job(SlurmParent& parent, const Interrupt& interrupt);

} // namespace allot::batch::slurm
