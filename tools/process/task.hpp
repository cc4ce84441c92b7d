#pragma once

#include "matcher/text/idset.hpp"
#include "tools/process/child.hpp"

#include <chrono>
#include <cstdint>

namespace allot::process {

/// A program to run under supervision, and the limits that it runs in.
struct Task {
    Words command; ///< looked up on the PATH in `environment`
    Words environment;
    std::string directory; ///< by default the caller's
    Streams streams;
    IdSet cpus;                  ///< by the kernel's numbers; none leaves it unbound
    std::int64_t memory_mib = 0; ///< enforced only in a delegated cgroup; 0 is no limit
    /// A launcher has ranks elsewhere that only it can end. So SIGTERM goes to it alone, and it is
    /// always given `launcher_grace`, even when the supervisor's owner has died.
    bool is_launcher = false;
};

inline constexpr std::chrono::seconds launcher_grace{20};

/// How a task ended.
struct Exit {
    int code = 0;      ///< as a shell gives it
    int signal = 0;    ///< the one that killed it, if any did
    std::string error; ///< why it could not be run, if it could not
};

} // namespace allot::process
