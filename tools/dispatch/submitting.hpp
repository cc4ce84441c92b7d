#pragma once

#include "tools/wire/messages.hpp"

// What every submitter needs.

namespace allot::dispatch {

/// What a task inherits from this process.
wire::Enrol inheritance();

/// Whether standard output and standard error are one file.
bool streams_are_merged();

/// Writes a rank's output to this process's stream of that name. Returns errno, or 0.
int print_output(const wire::Output& output);

} // namespace allot::dispatch
