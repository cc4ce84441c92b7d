#include "matcher/text/words.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace allot {
namespace {

template <typename Number>
std::optional<Number> convert(std::string_view text) {
    text = trim(text);
    const char* const end = text.data() + text.size();
    Number value{};
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc{} || stop != end)
        return std::nullopt;
    return value;
}

bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

} // namespace

std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front()))
        text.remove_prefix(1);
    while (!text.empty() && is_space(text.back()))
        text.remove_suffix(1);
    return text;
}

std::string_view without_byte_order_mark(std::string_view text) {
    constexpr std::string_view mark = "\xef\xbb\xbf";
    return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::string_view without_brackets(std::string_view text) {
    text = trim(text);
    if (text.starts_with('[') && text.ends_with(']'))
        return trim(text.substr(1, text.size() - 2));
    return text;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower)
        if (c >= 'A' && c <= 'Z')
            c = static_cast<char>(c - 'A' + 'a');
    return lower;
}

std::string_view take_until(std::string_view& rest, char separator) {
    const std::string_view taken = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return trim(taken);
}

std::string_view take_word(std::string_view& rest) {
    rest = trim(rest);
    const std::string_view word(rest.begin(), std::ranges::find_if(rest, is_space));
    rest = trim(rest.substr(word.size()));
    return word;
}

std::string_view take_line(std::string_view& rest) {
    const std::string_view line(
        rest.begin(), std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }));
    rest.remove_prefix(line.size());
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
    return line;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    if (trim(text).empty())
        return {};
    const auto count = static_cast<std::size_t>(std::ranges::count(text, separator)) + 1;
    if (count > limits::list_entries)
        throw InputError(
            fmt::format("a list is past the limit of {} entries", limits::list_entries));
    std::vector<std::string_view> pieces(count);
    for (std::string_view& piece : pieces)
        piece = take_until(text, separator);
    return pieces;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
    return convert<std::int64_t>(text);
}

std::optional<double> to_number(std::string_view text) {
    const auto number = convert<double>(text);
    return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<std::int64_t> to_whole_number(std::string_view text) {
    if (const auto integer = to_integer(text))
        return integer;
    constexpr double largest_exact = 0x1p53;
    const auto number = to_number(text);
    if (number && std::abs(*number) < largest_exact && *number == std::floor(*number))
        return static_cast<std::int64_t>(*number);
    return std::nullopt;
}

std::optional<bool> to_boolean(std::string_view text) {
    const std::string word = lower_case(trim(text));
    if (word == "true" || word == "yes" || word == "on" || word == "1")
        return true;
    if (word == "false" || word == "no" || word == "off" || word == "0")
        return false;
    return std::nullopt;
}

void append_number(std::string& text, std::int64_t number, std::size_t width) {
    const fmt::format_int digits(number);
    if (width > digits.size())
        text.append(width - digits.size(), '0');
    text.append(digits.data(), digits.size());
}

std::string plural_of(std::string_view noun) {
    const bool hisses = noun.ends_with("ch") || noun.ends_with('s') || noun.ends_with('x');
    return std::string(noun).append(noun == "chassis" ? "" : hisses ? "es" : "s");
}

std::string counted(std::int64_t count, std::string_view noun) {
    return std::to_string(count) + ' ' + (count == 1 ? std::string(noun) : plural_of(noun));
}

void limit_size(std::string_view text, std::size_t max_bytes, std::string_view what) {
    if (text.size() > max_bytes)
        throw InputError(fmt::format("{} is past the limit of {} bytes", what, max_bytes));
}

std::string_view first_bytes(std::string_view text, std::size_t bytes) {
    while (bytes > 0 && bytes < text.size() && continues_utf8_character(text[bytes]))
        --bytes;
    return text.substr(0, bytes);
}

std::string without_controls(std::string text) {
    for (char& c : text)
        c = is_control(c) ? '?' : c;
    return text;
}

std::string printable(std::string_view text) {
    constexpr std::size_t longest = 64;
    const std::string_view shown = first_bytes(text, longest);
    std::string safe(shown);
    for (std::size_t at = safe.size(); at-- > 0;)
        if (is_control(safe[at]))
            safe.replace(at, 1, fmt::format("\\x{:02x}", static_cast<int>(safe[at])));
    if (shown.size() < text.size())
        safe += "...";
    return safe;
}

std::string quote(std::string_view text) {
    return '\'' + printable(text) + '\'';
}

} // namespace allot
