#pragma once

#include "tools/cli/exec/launcher.hpp"

namespace allot::cli {

/// Completes a `flux run` command, but for its program. Throws InputError, or batch::CommandError
/// if the instance is another user's.
void prepare_flux(const StepSpec& spec, LauncherRun& run);

} // namespace allot::cli
