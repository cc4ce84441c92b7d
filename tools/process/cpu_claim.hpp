#pragma once

#include "matcher/text/idset.hpp"
#include "tools/process/descriptor.hpp"

#include <string>
#include <vector>

namespace allot::process {

/// Those that the calling thread may run on, by the kernel's numbers.
IdSet allowed_cpus();

/// Two servers know nothing of each other, and would both give out a machine's first core. So a
/// task tells the user's other tasks which CPUs it is pinned to, for as long as this object lives.
class CpuClaim {
public:
    /// Tasks of one `server` never count against each other: it grants a CPU again only when the
    /// earlier task is idle or ending.
    CpuClaim(const IdSet& wanted, const std::string& server);

    /// The wanted CPUs. But if another server has one of them while others are free, all that this
    /// process may use, so that the kernel finds the free ones.
    const IdSet& cpus() const { return cpus_; }

private:
    IdSet cpus_;
    std::vector<Descriptor> for_own_server_; ///< must close last
    std::vector<Descriptor> for_all_;
};

} // namespace allot::process
