#pragma once

#include <sys/types.h>

namespace allot::process {

/// The whole life of a Supervisor's process, from the fork on. It obeys the orders on `socket`, and
/// runs tasks in the process group `group`.
[[noreturn]] void supervise(int socket, pid_t group) noexcept;

} // namespace allot::process
