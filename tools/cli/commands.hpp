#pragma once

#include "tools/cli/command.hpp"

// The subcommands of `allot`, which main.cpp lists.

namespace allot::cli {

Command match_command();
Command wrap_command();
Command gather_command();
Command export_command();
Command devices_command();
Command relay_command();

} // namespace allot::cli
