#include "matcher/read/bandwidth.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace allot {
namespace {

std::string_view unit_in(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" .0123456789"), text.size()));
}

/// Takes the unit for one of bits, whatever its letter case, and multiplies by `scale`.
std::optional<Amount> to_megabits(std::string_view text, double scale) {
    static const std::map<std::string, double> factors{
        {"", 1},       {"mb/s", 1},     {"mbps", 1},   {"mbit/s", 1}, {"gb/s", 1e3},
        {"gbps", 1e3}, {"gbit/s", 1e3}, {"tb/s", 1e6}, {"tbps", 1e6}, {"tbit/s", 1e6}};
    const std::string_view unit = unit_in(text);
    const std::optional<double> number = to_number(text.substr(0, text.size() - unit.size()));
    const auto factor = factors.find(lower_case(trim(unit)));
    if (!number || factor == factors.end())
        return std::nullopt;
    const double megabits = *number * factor->second * scale;
    return megabits < 1 || megabits > 1e12 ? std::nullopt
                                           : std::optional<Amount>(std::llround(megabits));
}

} // namespace

Amount parse_network_bandwidth(std::string_view text) {
    // "GB/s" may mean bytes or be careless, and a guess would be wrong eightfold.
    if (const auto megabits = to_megabits(text, 1); megabits && text.find("B/") == text.npos)
        return *megabits;
    throw InputError(
        fmt::format("expected bits per second, such as '200 Gb/s', not {}", quote(text)));
}

Amount parse_gpu_bandwidth(std::string_view text) {
    const std::string_view unit = unit_in(text);
    const bool is_bytes =
        unit.find('B') != unit.npos && lower_case(unit).find("bit") == std::string::npos;
    if (const std::optional<Amount> megabits = to_megabits(text, is_bytes ? 8 : 1))
        return *megabits;
    throw InputError(
        fmt::format("expected a bandwidth such as '50 GB/s' or '400 Gb/s', not {}", quote(text)));
}

} // namespace allot
