#pragma once

#include "tools/batch/system.hpp"

namespace allot::batch::slurm {

const System& system();

} // namespace allot::batch::slurm
