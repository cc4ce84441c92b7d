#pragma once

#include "attrs/info.hpp"
#include "tools/wire/messages.hpp"

namespace allot::wire {

/// Throws InputError for a value that is no flag, number, text or array of those.
std::vector<RequestAttribute> attributes_of(Infos infos);
InfoArray infos_of(const std::vector<RequestAttribute>& attributes);

/// As `infos_of`, for a request that must also keep off the hosts in a list.
InfoArray excluding(std::vector<RequestAttribute> request, std::string hosts);

} // namespace allot::wire
