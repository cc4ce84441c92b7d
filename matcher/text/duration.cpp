#include "matcher/text/duration.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

namespace allot {
namespace {

constexpr double minute = 60;
constexpr double hour = 60 * minute;
constexpr double day = 24 * hour;

struct Unit {
    std::string_view name;
    double seconds;
};

constexpr Unit written_units[] = {{"d", day}, {"h", hour}, {"m", minute}, {"s", 1}};

/// Each may also be plural.
constexpr Unit unit_words[] = {{"week", 7 * day},  {"day", day},    {"hour", hour}, {"hr", hour},
                               {"minute", minute}, {"min", minute}, {"second", 1},  {"sec", 1}};

std::optional<double> seconds_in_unit(std::string_view name) {
    if (name == "ms")
        return 1e-3;
    for (const Unit& unit : written_units)
        if (name == unit.name)
            return unit.seconds;
    name.remove_suffix(name.ends_with('s') ? 1 : 0);
    for (const Unit& unit : unit_words)
        if (name == unit.name)
            return unit.seconds;
    return std::nullopt;
}

std::optional<double> non_negative(std::string_view text) {
    const auto number = to_number(text);
    return number && !std::signbit(*number) ? number : std::nullopt;
}

std::optional<double> read_fields(std::string_view text) {
    constexpr std::array field_seconds{1.0, minute, hour, day, 30 * day};
    auto fields = static_cast<std::size_t>(std::ranges::count(text, ':')) + 1;
    if (fields > field_seconds.size())
        return std::nullopt;
    double seconds = 0;
    while (fields-- > 0) {
        const auto number = non_negative(take_until(text, ':'));
        if (!number)
            return std::nullopt;
        seconds += *number * field_seconds[fields];
    }
    return seconds;
}

/// Slurm's "2-12", "2-12:30" or "2-12:30:15", whose fields count from the left. Python, and so
/// Flux's commands, print "2 days, 12:30:15".
std::optional<double> read_days_and_clock(std::string_view text) {
    const std::size_t mark = text.find_first_of("-,");
    if (mark == std::string_view::npos)
        return std::nullopt;
    std::string_view before = text.substr(0, mark);
    std::string clock(text.substr(mark + 1));
    const auto days = to_integer(take_word(before));
    const auto colons = std::ranges::count(clock, ':');
    const bool is_marked = text[mark] == '-' ? before.empty() : seconds_in_unit(before) == day;
    if (!days || !is_marked || colons > 2)
        return std::nullopt;
    for (auto fields = colons; fields < 2; ++fields)
        clock += ":0";
    const auto seconds = read_fields(clock);
    return seconds ? std::optional(static_cast<double>(*days) * day + *seconds) : std::nullopt;
}

/// "1.5h" or "1h30m". Units must descend, so that "1m1m" is caught as a slip.
std::optional<double> read_units(std::string_view text) {
    constexpr std::string_view numeric = "0123456789.";
    double seconds = 0;
    for (double previous = HUGE_VAL; !text.empty();) {
        double ignored = 0; // Only where the number ends, which may be after an exponent.
        const std::string_view digits(
            text.data(), std::from_chars(text.data(), text.data() + text.size(), ignored).ptr);
        text.remove_prefix(digits.size());
        const std::string_view name = text.substr(0, text.find_first_of(numeric));
        text.remove_prefix(name.size());
        const auto number = non_negative(digits);
        const auto unit = seconds_in_unit(trim(name));
        if (!number || !unit || *unit >= previous)
            return std::nullopt;
        seconds += *number * *unit;
        previous = *unit;
    }
    return seconds;
}

std::optional<double> read_seconds(std::string_view text, BareNumber bare) {
    if (const auto number = non_negative(text))
        return *number * (bare == BareNumber::minutes ? minute : 1);
    if (const auto seconds = read_fields(text))
        return seconds;
    const std::string lower = lower_case(trim(text));
    if (lower == "inf" || lower == "infinity" || lower == "infinite" || lower == "unlimited")
        return 0;
    if (const auto seconds = read_days_and_clock(lower))
        return seconds;
    return lower.empty() ? std::nullopt : read_units(lower);
}

} // namespace

double parse_duration(std::string_view text) {
    return parse_duration_in(BareNumber::seconds, text);
}

double parse_duration_in(BareNumber bare, std::string_view text) {
    limit_size(text, limits::text_bytes, "a time");
    const auto seconds = read_seconds(text, bare);
    if (!seconds)
        throw InputError(
            fmt::format("expected a time like 90, 5m, 1.5h or 1:30:00, not {}", quote(text)));
    if (*seconds > limits::seconds)
        throw InputError(fmt::format("the time {} is past the limit of 100 years", quote(text)));
    return *seconds;
}

std::string format_duration(double seconds) {
    std::string text;
    double left = std::round(seconds);
    for (const Unit& unit : written_units) {
        const double count = std::floor(left / unit.seconds);
        if (count >= 1) {
            text += fmt::format("{:.0f}{}", count, unit.name);
            left -= count * unit.seconds;
        }
    }
    return text.empty() ? "0s" : text;
}

} // namespace allot
