#include "matcher/write/json.hpp"

#include "matcher/text/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace allot {
namespace {

bool needs_no_escape(std::string_view text) {
    static constexpr auto is_plain = [] {
        std::array<bool, 256> plain{};
        for (int c = ' '; c <= '~'; ++c)
            plain[c] = c != '"' && c != '\\';
        return plain;
    }();
    if (std::ranges::all_of(text, [](unsigned char c) { return is_plain[c]; }))
        return true;
    const auto is_special = [](char c) { return is_control(c) || c == '"' || c == '\\'; };
    return std::ranges::none_of(text, is_special) && is_utf8(text);
}

} // namespace

void append_quoted(std::string& out, std::string_view text) {
    if (needs_no_escape(text)) {
        out += '"';
        out += text;
        out += '"';
    } else {
        out += json_text(Json(text));
    }
}

/// Ranks on a large machine come by the thousand, so they are written a block at a time.
void append_quoted(std::string& out, const IdSet& ids) {
    constexpr std::ptrdiff_t number_bytes = 20;
    std::array<char, 512> block;
    char* next = block.data();
    *next++ = '"';
    for (const IdSet::Range& range : ids.ranges()) {
        if (block.end() - next < 3 * number_bytes) {
            out.append(block.data(), next - block.data());
            next = block.data();
        }
        if (&range != ids.ranges().data())
            *next++ = ',';
        next = std::to_chars(next, next + number_bytes, range.first).ptr;
        if (range.last != range.first) {
            *next++ = '-';
            next = std::to_chars(next, next + number_bytes, range.last).ptr;
        }
    }
    *next++ = '"';
    out.append(block.data(), next - block.data());
}

void append_amount(std::string& out, Amount amount, Amount unit_size) {
    if (amount % unit_size == 0)
        append_number(out, amount / unit_size);
    else
        out += fmt::format("{}", static_cast<double>(amount) / static_cast<double>(unit_size));
}

} // namespace allot
