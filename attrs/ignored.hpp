#pragma once

#include "attrs/level.hpp"
#include "attrs/request.hpp"

#include <string_view>

// Which keys may be passed over.

namespace allot::attrs {

/// Whether allot knows the key, and passing it over can do no harm under that directive.
bool is_harmless(std::string_view key, Directive directive);

/// Throws Refusal if an unknown key may have been meant to narrow the request.
void check_unknown_keys(const AllocRequest& request, const TopLevel& top);

} // namespace allot::attrs
