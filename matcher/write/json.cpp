#include "matcher/write/json.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace allot {
namespace {

bool needs_no_escape(char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
}

template <typename Number>
void append_digits(std::string& out, Number number) {
    std::array<char, 32> digits;
    const char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
    out.append(digits.data(), end - digits.data());
}

} // namespace

void append_quoted(std::string& out, std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return needs_no_escape(c); })) {
        out += '"';
        out += text;
        out += '"';
    } else {
        out += nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    }
}

void append_quoted(std::string& out, const IdSet& ids) {
    out += '"';
    for (const IdSet::Range& range : ids.ranges()) {
        if (&range != ids.ranges().data())
            out += ',';
        append_digits(out, range.first);
        if (range.last != range.first) {
            out += '-';
            append_digits(out, range.last);
        }
    }
    out += '"';
}

void append_number(std::string& out, std::int64_t number) {
    append_digits(out, number);
}

void append_amount(std::string& out, Amount amount, Amount unit_size) {
    if (amount % unit_size == 0)
        append_digits(out, amount / unit_size);
    else
        append_digits(out, static_cast<double>(amount) / static_cast<double>(unit_size));
}

} // namespace allot
