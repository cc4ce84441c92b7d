#pragma once

#include "tools/command/command.hpp"

namespace allot::cli {

Command exec_command();
Command rank_command();

} // namespace allot::cli
