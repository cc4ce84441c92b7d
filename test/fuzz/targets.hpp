#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace allot::fuzz {

/// One parser, as libFuzzer and the quick replay both drive it.
struct Target {
    std::string_view name;
    /// Throws what the parser throws, and aborts if what was read does not survive being written.
    void (*read)(std::string_view input);
    /// Valid inputs to start from.
    std::vector<std::string> seeds;

    /// False if the input is refused in the proper way. Any other exception is a fault.
    bool accepts(std::string_view input) const;
};

std::span<const Target> targets();

/// Each line of `input` is one attribute: a byte for its key, a byte for its type, and its value.
void read_info_array(std::string_view input);
std::vector<std::string> info_array_seeds();

} // namespace allot::fuzz
