#pragma once

#include <span>
#include <string>
#include <string_view>

namespace allot {

/// "; did you mean 'core'?" for the name nearest to `word`, or nothing if none is near.
std::string suggestion(std::string_view word, std::span<const std::string_view> names);

} // namespace allot
