#include "matcher/jobspec/comparison.hpp"

#include "matcher/text/units.hpp"
#include "matcher/text/words.hpp"

#include <algorithm>
#include <cctype>

namespace allot {
namespace {

std::optional<Amount> bytes_in(std::string_view unit) {
    if (unit.ends_with("/s") || unit.ends_with("/S"))
        unit.remove_suffix(2);
    return unit.empty() ? std::nullopt : bytes_in_unit(unit);
}

bool compares(const Quantity& value, std::string_view relation, Quantity operand) {
    if (operand.unit.empty())
        operand = {operand.value * double(value.is_size() ? gibibyte : 1), value.unit};
    // "bandwidth>=100G" leaves out the "/s".
    if (operand.unit != value.unit && operand.unit + "/s" != value.unit)
        return false;
    if (value.value == operand.value)
        return relation.ends_with('=');
    return relation.starts_with(value.value < operand.value ? '<' : '>');
}

} // namespace

std::optional<Quantity> Quantity::parse(std::string_view text) {
    const std::size_t digits = std::min(text.find_first_not_of("+-.0123456789"), text.size());
    const std::optional<double> number = to_number(text.substr(0, digits));
    const std::string unit = lower_case(trim(text.substr(digits)));
    if (!number || unit.find_first_not_of("abcdefghijklmnopqrstuvwxyz/%") != std::string::npos)
        return std::nullopt;
    if (const std::optional<Amount> bytes = bytes_in(unit))
        return Quantity{*number * double(*bytes), unit.ends_with("/s") ? "b/s" : "b"};
    return Quantity{*number, unit};
}

bool is_unit_of_size(std::string_view unit) {
    return bytes_in(unit).has_value();
}

bool is_same_size(std::string_view first, std::string_view second) {
    const std::optional<Quantity> a = Quantity::parse(first);
    const std::optional<Quantity> b = a && a->is_size() ? Quantity::parse(second) : std::nullopt;
    return b && a->unit == b->unit && a->value == b->value;
}

std::string joined_words(std::string_view text) {
    std::string words;
    for (const char c : lower_case(text))
        if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.')
            words += c;
        else if (!words.empty() && !words.ends_with('-'))
            words += '-';
    return words.substr(0, words.find_last_not_of('-') + 1);
}

bool compares(std::string_view value, std::string_view relation, std::string_view operand) {
    if (relation == "~=")
        return ('-' + joined_words(value) + '-').find('-' + joined_words(operand) + '-') !=
               std::string::npos;
    const std::optional<Quantity> left = Quantity::parse(value);
    const std::optional<Quantity> right = Quantity::parse(operand);
    return left && right && compares(*left, relation, *right);
}

} // namespace allot
