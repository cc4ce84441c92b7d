#pragma once

#include "matcher/read/topology.hpp"
#include "tools/batch/slurm/output.hpp"

#include <span>

namespace allot::batch::slurm {

/// A cluster file of a partition's `nodes`. Slurm knows nothing of NICs, NUMA domains or the memory
/// of GPUs. So where one of the nodes is `held` whole, all that Slurm describes alike get its
/// topology.
std::string offer_of(std::span<const NodeRecord> nodes, std::span<const HostTopology> held,
                     std::span<const NetworkLink> network);

/// For a site that keeps its nodes private: a guess that one is like what the job holds of `host`.
NodeRecord node_like(const HostTopology& host);

} // namespace allot::batch::slurm
