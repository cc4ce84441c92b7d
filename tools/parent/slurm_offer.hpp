#pragma once

#include "matcher/read/topology.hpp"
#include "tools/batch/slurm_output.hpp"

#include <span>

namespace allot::parent {

/// A cluster file of a partition's `nodes`. Slurm knows nothing of NICs, NUMA domains or the memory
/// of GPUs. So where one of the nodes is `held` whole, all that Slurm describes alike get its
/// topology.
std::string offer_of(std::span<const batch::SlurmNode> nodes, std::span<const HostTopology> held);

} // namespace allot::parent
