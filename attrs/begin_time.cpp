#include "attrs/begin_time.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/error.hpp"
#include "matcher/text/limits.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <optional>
#include <span>
#include <string>

namespace allot {
namespace {

constexpr std::array date_formats{"%Y-%m-%d", "%m/%d/%y", "%m/%d/%Y", "%m%d%y"};
constexpr std::array time_formats{"%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I %p"};
constexpr std::array zoned_time_formats{"%H:%M:%S %z", "%H:%M %z"};

/// `fields`, changed by the first format that reads all of the text.
std::optional<std::tm> scan(std::string_view text, std::span<const char* const> formats,
                            const std::tm& fields) {
    const std::string terminated{text};
    for (const char* format : formats) {
        std::tm read = fields;
        if (const char* rest = strptime(terminated.c_str(), format, &read); rest && *rest == '\0')
            return read;
    }
    return std::nullopt;
}

std::tm start_of_day(double now, int days_later) {
    const auto seconds = static_cast<std::time_t>(now);
    std::tm local{};
    localtime_r(&seconds, &local);
    return {
        .tm_mday = local.tm_mday + days_later, .tm_mon = local.tm_mon, .tm_year = local.tm_year};
}

std::optional<std::tm> read_date(std::string_view text, double now) {
    const std::string word = lower_case(text);
    if (word == "today" || word == "tomorrow")
        return start_of_day(now, word == "today" ? 0 : 1);
    // strptime would take "1200" for 1 February 2000.
    constexpr std::size_t shortest = 6;
    const auto date = text.size() < shortest ? std::nullopt : scan(text, date_formats, {});
    std::tm normalized = date.value_or(std::tm{});
    timegm(&normalized);
    return date && normalized.tm_mday == date->tm_mday ? date : std::nullopt;
}

std::optional<double> time_on(const std::tm& day, std::string_view text) {
    const std::string word = lower_case(text);
    if (word.empty() || word == "midnight" || word == "noon")
        text = word == "noon" ? "12:00" : "0:00";
    if (auto local = scan(text, time_formats, day)) {
        local->tm_isdst = -1;
        return std::mktime(&*local);
    }
    auto zoned = scan(text, zoned_time_formats, day);
    if (!zoned)
        return std::nullopt;
    const auto offset = zoned->tm_gmtoff; // timegm clears it
    return timegm(&*zoned) - offset;
}

std::optional<double> read_relative(std::string_view text, double now) {
    if (lower_case(text.substr(0, 3)) == "now")
        text = trim(text.substr(3));
    if (text.empty())
        return now;
    return text.front() == '+' ? std::optional{now + parse_duration(text.substr(1))} : std::nullopt;
}

std::optional<double> read_absolute(std::string_view text, double now) {
    if (text.front() == '@')
        return to_number(text.substr(1));
    if (const auto today = time_on(start_of_day(now, 0), text))
        return *today >= now ? today : time_on(start_of_day(now, 1), text);
    const std::size_t end =
        std::min(text.find_first_of(is_digit(text.front()) ? " Tt" : " "), text.size());
    const auto day = read_date(text.substr(0, end), now);
    return day ? time_on(*day, trim(text.substr(std::min(end + 1, text.size())))) : std::nullopt;
}

} // namespace

double parse_begin_time(std::string_view text, double now) {
    limit_size(text, limits::name_bytes, "a time");
    text = trim(text);
    if (text.empty())
        throw InputError("is empty");
    auto time = read_relative(text, now);
    if (!time)
        time = read_absolute(text, now);
    if (!time) {
        throw InputError(fmt::format(
            "expected a time like 16:00, noon, 2031-05-17T08:30 or now+1h, not {}", quote(text)));
    }
    return *time;
}

std::string format_date(double time) {
    const auto seconds = static_cast<std::time_t>(time);
    std::tm local{};
    localtime_r(&seconds, &local);
    std::array<char, 32> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%FT%T", &local)};
}

} // namespace allot
