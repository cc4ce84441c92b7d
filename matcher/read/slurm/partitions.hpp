#pragma once

#include "matcher/read/slurm/nodes.hpp"

namespace allot::slurm {

/// The partitions of slurm.conf, as JSON with the `queues` that a cluster file would have.
std::string queues_of(std::span<const Line> configuration, const Nodes& nodes,
                      std::vector<std::string>& warnings);

} // namespace allot::slurm
