#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace allot {

/// A number of vertices, or a quantity of a pool: bytes, or the pool's own unit if it has another.
using Amount = std::int64_t;

inline constexpr Amount mebibyte = Amount{1} << 20;
inline constexpr Amount gibibyte = Amount{1} << 30;

/// The bytes in "B", "KB", "KiB", "G" and so on, in any letter case; all are powers of 1024.
std::optional<Amount> bytes_in_unit(std::string_view unit);

/// Reads "1.5 TB" as bytes; a bare number counts `default_unit`s. Throws InputError.
Amount parse_bytes(std::string_view text, Amount default_unit);

/// For people: "512 MiB", "1.5 TiB".
std::string format_bytes(Amount bytes);

/// For people: "100 Mb/s", "2.5 Gb/s".
std::string format_bandwidth(Amount megabits_per_second);

} // namespace allot
