#pragma once

#include "matcher/text/idset.hpp"
#include "tools/process/child.hpp"
#include "tools/process/limits.hpp"

#include <cstdint>

namespace allot::process {

/// Tells a task the numbers of its Task::channels, with spaces between them.
inline constexpr const char* channels_variable = "ALLOT_CHANNELS";

/// A program to run under supervision, and the limits that it runs in.
struct Task {
    Words command; ///< looked up on the PATH in `environment`
    Words environment;
    std::string directory; ///< by default the caller's
    Streams streams;
    std::vector<int> channels;   ///< up to three more descriptors of the caller's
    IdSet cpus;                  ///< by the kernel's numbers; none leaves it unbound
    std::int64_t memory_mib = 0; ///< 0 is no limit
    std::optional<InheritedLimits> limits;
    bool own_session = false; ///< or else it joins the process group of the supervisor's owner
};

/// What a task and its descendants have used.
struct ResourceUse {
    double cpu_seconds = 0;
    std::int64_t peak_memory_kib = 0; ///< of its largest process, or of all if they were watched
};

/// How a task ended.
struct Exit {
    int code = 0;      ///< as a shell gives it
    int signal = 0;    ///< the one that killed it, if any did
    std::string error; ///< why it could not be run, if it could not
    bool exceeded_memory = false;
    ResourceUse use;
};

} // namespace allot::process
