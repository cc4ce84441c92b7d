#pragma once

#include "matcher/text/idset.hpp"
#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"
#include "matcher/write/holdings.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// Pieces of JSON, appended to a buffer. Building a document first would cost more than the match.

namespace allot {

/// With its quotes. Bytes that are not UTF-8 become U+FFFD.
void append_quoted(std::string& out, std::string_view text);
/// With its quotes: "0-3,8".
void append_quoted(std::string& out, const IdSet& ids);
/// The number of units in `amount`, with a fraction if it needs one.
void append_amount(std::string& out, Amount amount, Amount unit_size);

/// `,"gpu_shares":{"0":0.25}`, or nothing if there are none.
void append_gpu_shares(std::string& out, std::span<const GpuShare> shares);

/// Goes before each entry of an open array or object.
inline void append_comma(std::string& out) {
    if (out.back() != '[' && out.back() != '{')
        out += ',';
}

} // namespace allot
