#pragma once

#include "tools/batch/system.hpp"

namespace allot::batch::pbs {

const System& system();

} // namespace allot::batch::pbs
