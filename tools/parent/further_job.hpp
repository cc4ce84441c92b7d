#pragma once

#include "tools/parent/slurm_parent.hpp"

namespace allot::parent {

/// A Slurm job that cannot outlive allot. Its salloc runs `cat` on a socket from this process, and
/// ends the job when that closes. In case salloc is killed together with allot, each of the job's
/// workers cancels the job when its connection to allot breaks.
std::unique_ptr<Lease> further_job(const SlurmParent& parent, const batch::Interrupt& interrupt);

} // namespace allot::parent
