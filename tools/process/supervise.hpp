#pragma once

#include <sys/types.h>

#include <vector>

namespace allot::process {

/// The whole life of a Supervisor's process, from the fork on. It obeys the orders on `socket`,
/// keeps `held` open, and runs tasks in the process group `group`.
[[noreturn]] void supervise(int socket, const std::vector<int>& held, pid_t group) noexcept;

} // namespace allot::process
