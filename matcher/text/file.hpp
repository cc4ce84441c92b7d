#pragma once

#include "matcher/text/limits.hpp"

#include <cstddef>
#include <string>

namespace allot {

/// All the text of a file or a pipe, as UTF-8 with no byte order mark; UTF-16 is converted.
/// Throws InputError, which names the path, if it cannot be read or has more than `max_bytes`.
std::string read_file(const std::string& path, std::size_t max_bytes = limits::file_bytes);

} // namespace allot
