#pragma once

#include <sys/resource.h>
#include <sys/stat.h>

#include <array>

namespace allot::process {

/// The umask and soft resource limits that a submitter hands down to its ranks, on any node.
struct InheritedLimits {
    static constexpr std::array resources{RLIMIT_CORE,  RLIMIT_CPU,    RLIMIT_DATA, RLIMIT_FSIZE,
                                          RLIMIT_STACK, RLIMIT_NOFILE, RLIMIT_AS};

    mode_t mask = 0;
    std::array<rlim_t, resources.size()> soft{};

    /// Call it before there are threads.
    static InheritedLimits of_this_process();
    /// As far as the hard limits allow. It makes only system calls.
    void apply() const;
};

/// Raises this process's soft limit on open files to the hard one.
void allow_many_files();

} // namespace allot::process
