#include "matcher/search/explain/wording.hpp"

#include "matcher/text/words.hpp"

#include <fmt/core.h>

namespace allot::matching::wording {
namespace {

std::string shortened(const std::string& text) {
    constexpr std::size_t longest = 120;
    return text.size() <= longest ? text : std::string(first_bytes(text, longest)) + "...";
}

} // namespace

std::string singular(const Type& type) {
    return type.name == "gpu" ? "GPU" : type.name == "nic" ? "NIC" : type.name;
}

std::string plural(const Type& type) {
    return type.is_pool() ? type.name : plural_of(singular(type));
}

std::string quantity(const Type& type, Amount amount) {
    if (type.is_pool())
        return fmt::format("{} of {}", type.measure(amount), type.name);
    return fmt::format("{} {}", amount, amount == 1 ? singular(type) : plural(type));
}

std::string term(const Type& type, Amount amount) {
    return type.name + '[' + type.measure(amount) + ']';
}

std::string term(const Request& request) {
    const std::string unit = request.unit.empty() ? "" : " " + request.unit;
    return request.type + '[' + shortened(request.count_text()) + unit + ']';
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
