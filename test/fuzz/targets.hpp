#pragma once

#include <cstdlib>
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

/// What allot wrote must not be refused either, so this lets no exception out.
template <typename Check>
void require(Check check) noexcept {
    if (!check())
        std::abort();
}

/// Each line of `input` is one attribute: a byte for its key, a byte for its type, and its value.
void read_info_array(std::string_view input);
std::vector<std::string> info_array_seeds();

/// What submitters, the dispatcher and workers say to each other.
void read_message(std::string_view input);
std::vector<std::string> message_seeds();

/// The file of `allot sweep`.
void read_task_file(std::string_view input);
std::vector<std::string> task_file_seeds();

/// A journal with a damaged line counts as refused.
void read_journal(std::string_view input);
std::vector<std::string> journal_seeds();

} // namespace allot::fuzz
