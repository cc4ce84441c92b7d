#pragma once

#include "tools/command/command.hpp"

#include <string>
#include <vector>

namespace allot::cli {

/// With the exit code that a shell gives for that errno.
Failure cannot_run(const std::string& program, int error);

/// The full path of the running `allot`, which launchers start on other hosts by the same path.
std::string own_path();

/// Replaces this process, so that signals and the exit code need no passing on. Throws Failure,
/// with a shell's exit code, if the program cannot be run.
[[noreturn]] void become(const std::vector<std::string>& words);

/// Runs a program to its end and returns its standard output. Throws Failure, with the program's
/// exit code, if it fails.
std::string output_of(const std::vector<std::string>& words);

} // namespace allot::cli
