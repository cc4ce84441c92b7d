#pragma once

#include "tools/process/environment.hpp"

namespace allot::batch::flux {

/// The user's flux, with options that start one task on each of `nodes`, in their order.
/// The first call asks the instance. Throws InputError and CommandError.
process::Words run_for_ranks(process::Words flux, const process::Words& nodes);

} // namespace allot::batch::flux
