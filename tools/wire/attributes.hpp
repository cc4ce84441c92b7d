#pragma once

#include "attrs/info.hpp"
#include "tools/wire/messages.hpp"

namespace allot::wire {

/// Throws InputError for a value that is no flag, number, text or array of those.
std::vector<RequestAttribute> attributes_of(Infos infos);
InfoArray infos_of(const std::vector<RequestAttribute>& attributes);

} // namespace allot::wire
