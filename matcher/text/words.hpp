#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Small steps that every parser of text shares. Letter case and white space are those of ASCII.

namespace allot {

inline constexpr std::string_view white_space = " \t\r\n\f\v";

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

constexpr bool is_control(char c) {
    return static_cast<unsigned char>(c) < 0x20 || c == 0x7f;
}

constexpr bool continues_utf8_character(char c) {
    return (static_cast<unsigned char>(c) & 0xc0) == 0x80;
}

std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
std::string_view without_brackets(std::string_view text); ///< a pair around all of it; trims too
std::string lower_case(std::string_view text);

/// Removes the text up to and including the first `separator`, or all of it, from `rest`.
/// Returns what came before the separator, trimmed.
std::string_view take_until(std::string_view& rest, char separator);

/// Removes a word and the white space around it from `rest`, and returns the word.
std::string_view take_word(std::string_view& rest);
/// Removes a line and its LF, CRLF or CR from `rest`, and returns the line.
std::string_view take_line(std::string_view& rest);

/// The trimmed pieces between separators, empty ones too. Blank text has none.
/// Throws InputError if there are more than a list may have.
std::vector<std::string_view> split(std::string_view text, char separator);

/// As fmt::join, which is compiled anew in each unit and for each type, at a second a time.
std::string joined(const auto& items, std::string_view separator) {
    std::string text;
    for (std::string_view before; const auto& item : items)
        text.append(std::exchange(before, separator)).append(fmt::format("{}", item));
    return text;
}

/// Each reads all of `text`, white space around it aside, or gives nothing.
std::optional<std::int64_t> to_integer(std::string_view text);
std::optional<double> to_number(std::string_view text); ///< finite
std::optional<bool> to_boolean(std::string_view text);  ///< true, yes, on, 1 and their opposites

/// Takes "4.0" and "1e3" too, which programs that know only one kind of number write.
std::optional<std::int64_t> to_whole_number(std::string_view text);

/// By the JSON parser's rule, so that YAML admits no text that JSON could not carry.
bool is_utf8(std::string_view text);

/// Appends `number` in decimal, with leading zeros up to `width` digits.
void append_number(std::string& text, std::int64_t number, std::size_t width = 0);

/// "nodes", "switches"
std::string plural_of(std::string_view noun);
/// "1 node", "2 nodes"
std::string counted(std::int64_t count, std::string_view noun);

/// Throws InputError, which names `what`, if `text` has more than `max_bytes`.
void limit_size(std::string_view text, std::size_t max_bytes, std::string_view what);

/// The start of `text`, in at most `bytes` and with no character cut in two.
std::string_view first_bytes(std::string_view text, std::size_t bytes);
/// With '?' for each control character, so that it is one line and harmless to a terminal.
std::string without_controls(std::string text);
/// A user's text for a message: cut short if long, and with control characters escaped.
std::string printable(std::string_view text);
/// The same, in single quotes.
std::string quote(std::string_view text);

} // namespace allot
