#pragma once

#include "matcher/read/slurm/lines.hpp"

namespace allot::slurm {

/// The default topology of a topology.yaml, as the lines that topology.conf would have.
std::vector<Line> read_topology_yaml(const std::string& path, std::vector<std::string>& warnings);

} // namespace allot::slurm
