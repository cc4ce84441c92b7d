#pragma once

#include "tools/cli/exec/resizer.hpp"

namespace allot::cli {

/// `allot exec --resize`: a signal or a file asks the program to save its state and end. The
/// arguments are those of --stop-signal and --stop-file. Throws InputError.
ResizeMethod::Maker stop_request(const std::string& signal, const std::string& file);

} // namespace allot::cli
