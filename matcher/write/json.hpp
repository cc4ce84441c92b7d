#pragma once

#include "matcher/text/idset.hpp"
#include "matcher/text/json.hpp"
#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"

#include <cstdint>
#include <string>
#include <string_view>

// Pieces of JSON, appended to a buffer, for R and the line that `allot match` prints it in. The
// benchmark times those against Fluxion at about 10 µs a request, and building the smallest R as an
// Json takes 2 µs. All other JSON is written with that library.

namespace allot {

/// With its quotes. Bytes that are not UTF-8 become U+FFFD.
void append_quoted(std::string& out, std::string_view text);
/// With its quotes: "0-3,8".
void append_quoted(std::string& out, const IdSet& ids);
/// The number of units in `amount`, with a fraction if it needs one.
void append_amount(std::string& out, Amount amount, Amount unit_size);

/// Goes before each entry of an open array or object.
inline void append_comma(std::string& out) {
    if (out.back() != '[' && out.back() != '{')
        out += ',';
}

} // namespace allot
