#pragma once

#include "tools/batch/finding.hpp"

namespace allot::batch::slurm {

/// As System::examine.
Findings check_up(bool may_submit);

} // namespace allot::batch::slurm
