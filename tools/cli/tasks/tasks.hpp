#pragma once

#include "tools/command/command.hpp"

namespace allot::cli {

/// `allot tasks`, the process behind Python's Executor. People have no use for it.
Command tasks_command();

} // namespace allot::cli
