#pragma once

#include "matcher/text/idset.hpp"

#include <cstdint>
#include <string>
#include <string_view>

// Pieces of JSON, appended to a buffer. Building a document first would cost more than the match.

namespace allot {

/// With its quotes. Bytes that are not UTF-8 become U+FFFD.
void append_quoted(std::string& out, std::string_view text);
/// With its quotes: "0-3,8".
void append_quoted(std::string& out, const IdSet& ids);
void append_number(std::string& out, std::int64_t number);

} // namespace allot
