#pragma once

#include "matcher/read/objects.hpp"

namespace allot {

struct NodeGpus {
    std::vector<LocalPart> parts;
    std::vector<GpuIdentity> identities;
    std::vector<GpuLink> links;
};

/// The GPUs that the noted visibility variables leave, each by the number that its runtime would
/// give it with none hidden. Throws InputError if a variable does not say which GPUs it means.
NodeGpus find_gpus(hwloc_topology_t topology);

} // namespace allot
