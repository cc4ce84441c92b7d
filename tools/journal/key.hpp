#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace allot::journal {

/// What a journal knows a task by: half the SHA-256 of its text, and how many tasks before it have
/// the same text.
struct TaskKey {
    std::array<std::uint64_t, 2> digest{};
    std::uint32_t repeat = 0;

    static TaskKey of(std::string_view text);
    /// 32 hexadecimal digits, and for a repeat a dot and its number.
    std::string text() const;
    static std::optional<TaskKey> parse(std::string_view text);

    auto operator<=>(const TaskKey&) const = default;
};

} // namespace allot::journal
