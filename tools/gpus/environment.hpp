#pragma once

#include "matcher/graph/gpus.hpp"
#include "matcher/text/json.hpp"

#include <map>
#include <string>

namespace allot::gpus {

/// Variables to set, by name. A value may be empty, and must then be set all the same.
using Environment = std::map<std::string, std::string>;

/// What lets a process see these GPUs and no others, whichever runtime it uses. With no GPUs it
/// hides them all. Throws InputError if the selection contradicts itself or is past the limit.
Environment environment_for(const GpuSelection& selection);

/// The GPUs of an entry of `allot.slots`. Throws InputError.
GpuSelection selection_in(const Json& slot);

} // namespace allot::gpus
