#pragma once

#include "matcher/text/units.hpp"

#include <optional>
#include <string>

namespace allot {

/// The lowest memory limit of a process's cgroup and of those above it, in version 1 or 2.
/// `process` is its folder in /proc.
std::optional<Amount> cgroup_memory_limit(const std::string& process = "/proc/self");

/// The same for its quota of CPU time, as a number of CPUs, rounded up.
std::optional<std::int64_t> cgroup_cpu_limit(const std::string& process = "/proc/self");

} // namespace allot
