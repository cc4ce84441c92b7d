#pragma once

#include <optional>
#include <string>
#include <string_view>

// How a constraint compares the value of a property with its operand.

namespace allot {

/// A number with an optional unit: "8", "90ns", "40GiB", "200GB/s".
struct Quantity {
    double value = 0; ///< in bytes, if the unit is one of bytes
    std::string unit; ///< in lower case; "b" or "b/s" for any unit of bytes

    static std::optional<Quantity> parse(std::string_view text);
    bool is_size() const { return unit == "b" || unit == "b/s"; }
};

/// "GB", "MiB/s"
bool is_unit_of_size(std::string_view unit);

/// Whether both are sizes, and equal.
bool is_same_size(std::string_view first, std::string_view second);

/// In lower case, with one '-' between words: "nvidia-a100-80gb".
std::string joined_words(std::string_view text);

/// Whether `value relation operand` holds. It never does for quantities of different units. An
/// operand with no unit has that of the value, or GiB if the value is a size.
bool compares(std::string_view value, std::string_view relation, std::string_view operand);

} // namespace allot
