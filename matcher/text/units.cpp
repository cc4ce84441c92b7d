#include "matcher/text/units.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <cmath>

namespace allot {
namespace {

constexpr std::string_view prefixes = "KMGTP";

constexpr Amount bytes_in_prefix(std::size_t index) {
    return Amount{1} << (10 * (index + 1));
}

} // namespace

std::optional<Amount> bytes_in_unit(std::string_view unit) {
    const std::string name = lower_case(trim(unit));
    if (name == "b" || name == "byte" || name == "bytes")
        return 1;
    if (name.empty())
        return std::nullopt;
    const std::size_t index = lower_case(prefixes).find(name.front());
    const std::string_view rest = std::string_view(name).substr(1);
    if (index != std::string::npos && (rest.empty() || rest == "b" || rest == "i" || rest == "ib"))
        return bytes_in_prefix(index);
    return std::nullopt;
}

Amount parse_bytes(std::string_view text, Amount default_unit) {
    const std::string_view digits = text.substr(0, text.find_last_of("0123456789.") + 1);
    const std::string_view unit_name = trim(text.substr(digits.size()));
    const auto number = to_number(digits);
    if (!number || *number < 0)
        throw InputError(
            fmt::format("expected a size like 512 MiB or 1.5 TB, not {}", quote(text)));
    const auto unit = unit_name.empty() ? default_unit : bytes_in_unit(unit_name);
    if (!unit)
        throw InputError(
            fmt::format("unknown unit {}; use B, KiB, MiB, GiB, TiB or PiB", quote(unit_name)));

    constexpr double largest = 0x1p62;
    const double bytes = *number * static_cast<double>(*unit);
    if (bytes > largest)
        throw InputError(fmt::format("the size {} is past the limit of 4096 PiB", quote(text)));
    if (const auto whole = to_integer(digits))
        return *whole * *unit; // exact, where a double is not
    return static_cast<Amount>(std::ceil(bytes));
}

std::string format_bytes(Amount bytes) {
    for (std::size_t index = prefixes.size(); index-- > 0;) {
        const auto unit = static_cast<double>(bytes_in_prefix(index));
        const double units = static_cast<double>(bytes) / unit;
        if (units >= 1)
            return fmt::format("{:g} {}iB", std::round(units * 100) / 100, prefixes[index]);
    }
    return fmt::format("{} B", bytes);
}

std::string format_bandwidth(Amount megabits_per_second) {
    return megabits_per_second < 1000
               ? fmt::format("{} Mb/s", megabits_per_second)
               : fmt::format("{} Gb/s", static_cast<double>(megabits_per_second) / 1000);
}

} // namespace allot
