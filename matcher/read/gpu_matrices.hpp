#pragma once

#include "matcher/read/gpu_cards.hpp"

#include <map>

namespace allot {

/// The links in hwloc's matrices of NVLink, xGMI and Xe Link between the GPUs that have `ids`.
std::vector<GpuLink> links_in_matrices(hwloc_topology_t topology,
                                       const std::map<const Gpu*, std::int64_t>& ids);

} // namespace allot
