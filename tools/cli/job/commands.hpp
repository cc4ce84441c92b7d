#pragma once

#include "tools/command/command.hpp"

// Subcommands that allot itself runs.

namespace allot::cli {

Command worker_command();
Command dispatch_command();
Command agent_command();
Command borrow_command();

} // namespace allot::cli
