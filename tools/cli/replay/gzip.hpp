#pragma once

#include <string>

namespace allot::cli {

/// As read_file, but a file that gzip has compressed is unpacked. Throws InputError, which says
/// what to do with a file in another compressed format.
std::string read_unpacked(const std::string& path);

} // namespace allot::cli
