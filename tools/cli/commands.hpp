#pragma once

#include "tools/command/command.hpp"

// The subcommands of `allot`, which main.cpp lists.

namespace allot::cli {

Command run_command();
Command sweep_command();
Command history_command();
Command match_command();
Command replay_command();
Command show_command();
Command wrap_command();
Command doctor_command();
Command gather_command();
Command export_command();
Command devices_command();
Command relay_command();
Command alloc_command();
Command extend_command();
Command release_command();
Command reacquire_command();
Command cancel_command();
Command status_command();
Command why_command();
Command drain_command();
Command undrain_command();
Command set_command();
Command unset_command();

} // namespace allot::cli
