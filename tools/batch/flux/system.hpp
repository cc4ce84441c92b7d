#pragma once

#include "tools/batch/system.hpp"

namespace allot::batch::flux {

const System& system();

} // namespace allot::batch::flux
