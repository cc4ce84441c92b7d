#pragma once

#include "tools/command/command.hpp"

// Subcommands that allot itself runs inside a batch job.

namespace allot::cli {

Command node_command();
Command agent_command();
Command borrow_command();

} // namespace allot::cli
