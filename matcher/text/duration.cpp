#include "matcher/text/duration.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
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

constexpr std::array<Unit, 5> units{
    {{"d", day}, {"h", hour}, {"m", minute}, {"s", 1}, {"ms", 1e-3}}};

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

/// "1.5h" or "1h30m". Units must descend, so that "1m1m" is caught as a slip.
std::optional<double> read_units(std::string_view text) {
    constexpr std::string_view numeric = "0123456789.";
    double seconds = 0;
    for (auto unit = units.begin(); !text.empty(); ++unit) {
        const std::string_view digits = text.substr(0, text.find_first_not_of(numeric));
        text.remove_prefix(digits.size());
        const std::string_view name = text.substr(0, text.find_first_of(numeric));
        text.remove_prefix(name.size());
        const auto number = non_negative(digits);
        unit = std::ranges::find(unit, units.end(), trim(name), &Unit::name);
        if (!number || unit == units.end())
            return std::nullopt;
        seconds += *number * unit->seconds;
    }
    return seconds;
}

std::optional<double> read_seconds(std::string_view text) {
    if (const auto seconds = to_integer(text); seconds && *seconds >= 0)
        return static_cast<double>(*seconds);
    if (const auto seconds = read_fields(text))
        return seconds;
    const std::string lower = lower_case(trim(text));
    if (lower == "inf" || lower == "infinity" || lower == "unlimited")
        return 0;
    return lower.empty() ? std::nullopt : read_units(lower);
}

} // namespace

double parse_duration(std::string_view text) {
    limit_size(text, limits::text_bytes, "a time");
    const auto seconds = read_seconds(text);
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
    for (const Unit& unit : units) {
        const double count = std::floor(left / unit.seconds);
        if (count >= 1) {
            text += fmt::format("{:.0f}{}", count, unit.name);
            left -= count * unit.seconds;
        }
    }
    return text.empty() ? "0s" : text;
}

} // namespace allot
