#include "matcher/search/explain/wording.hpp"

#include <fmt/core.h>

namespace allot::matching::wording {
namespace {

std::string singular(const Type& type) {
    return type.name == "gpu" ? "GPU" : type.name == "nic" ? "NIC" : type.name;
}

std::string shortened(std::string text) {
    constexpr std::size_t longest = 120;
    if (text.size() <= longest)
        return text;
    const auto is_inside_a_character = [&](std::size_t at) { return (text[at] & 0xC0) == 0x80; };
    std::size_t end = longest;
    while (end > 0 && is_inside_a_character(end))
        --end;
    return text.substr(0, end) + "...";
}

} // namespace

std::string plural(const Type& type) {
    if (type.is_pool())
        return type.name;
    const std::string_view name = type.name;
    const bool hisses = name.ends_with("ch") || name.ends_with('s') || name.ends_with('x');
    return name == "chassis" ? type.name : singular(type) + (hisses ? "es" : "s");
}

std::string measure(const Type& type, Amount amount) {
    if (!type.is_pool())
        return std::to_string(amount);
    return bytes_in_unit(type.unit) ? format_bytes(amount)
                                    : fmt::format("{} {}", amount, type.unit);
}

std::string quantity(const Type& type, Amount amount) {
    if (type.is_pool())
        return fmt::format("{} of {}", measure(type, amount), type.name);
    return fmt::format("{} {}", amount, amount == 1 ? singular(type) : plural(type));
}

std::string term(const Type& type, Amount amount) {
    return type.name + '[' + measure(type, amount) + ']';
}

std::string term(const Request& request) {
    const std::string unit = request.unit.empty() ? "" : " " + request.unit;
    return request.type + '[' + shortened(request.count.text()) + unit + ']';
}

std::string chain(const Request& request) {
    return request.with.size() == 1 ? term(request) + " → " + chain(request.with[0])
                                    : term(request);
}

std::string test(const Constraint& constraint) {
    return shortened(to_text(constraint));
}

std::string test(const Request& request) {
    if (request.ids.empty())
        return test(request.constraints);
    const std::string ids = "id " + shortened(request.ids.text());
    return request.constraints.always_holds() ? ids : ids + " and " + test(request.constraints);
}

} // namespace allot::matching::wording
