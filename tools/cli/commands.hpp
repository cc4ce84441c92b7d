#pragma once

#include "tools/cli/command.hpp"

// The subcommands of `allot`, which main.cpp lists.

namespace allot::cli {

Command match_command();

} // namespace allot::cli
