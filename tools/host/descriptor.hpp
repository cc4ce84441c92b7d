#pragma once

#include "tools/process/descriptor.hpp"

namespace allot::host {

using process::checked;
using process::Descriptor;

} // namespace allot::host
