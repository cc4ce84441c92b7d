#pragma once

#include "matcher/text/idset.hpp"
#include "tools/process/descriptor.hpp"

#include <vector>

namespace allot::process {

/// Two servers know nothing of each other, and would both give out a machine's first core. So a
/// task tells the user's other tasks which CPUs it is pinned to, for as long as this object lives.
class CpuClaim {
public:
    explicit CpuClaim(const IdSet& wanted);

    /// The wanted CPUs. But if another task has one of them while others are free, all that this
    /// process may use, so that the kernel finds the free ones.
    const IdSet& cpus() const { return cpus_; }

private:
    IdSet cpus_;
    std::vector<Descriptor> names_;
};

} // namespace allot::process
