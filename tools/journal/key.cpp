#include "tools/journal/key.hpp"

#include <endian.h>
#include <fmt/core.h>
#include <nettle/sha2.h>

#include <charconv>

namespace allot::journal {
namespace {

constexpr std::size_t digits = 16; ///< of each half

template <class Number>
bool read_all(std::string_view text, Number& number, int base) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    return error == std::errc{} && end == text.end();
}

} // namespace

TaskKey TaskKey::of(std::string_view text) {
    TaskKey key;
    sha256_ctx hash{};
    sha256_init(&hash);
    sha256_update(&hash, text.size(), reinterpret_cast<const std::uint8_t*>(text.data()));
    sha256_digest(&hash, sizeof key.digest, reinterpret_cast<std::uint8_t*>(key.digest.data()));
    for (std::uint64_t& half : key.digest)
        half = be64toh(half);
    return key;
}

std::string TaskKey::text() const {
    return fmt::format("{:016x}{:016x}{}", digest[0], digest[1],
                       repeat == 0 ? "" : '.' + std::to_string(repeat));
}

std::optional<TaskKey> TaskKey::parse(std::string_view text) {
    TaskKey key;
    const bool is_key =
        text.size() >= 2 * digits && read_all(text.substr(0, digits), key.digest[0], 16) &&
        read_all(text.substr(digits, digits), key.digest[1], 16) &&
        (text.size() == 2 * digits ||
         (text[2 * digits] == '.' && read_all(text.substr(2 * digits + 1), key.repeat, 10)));
    return is_key ? std::optional(key) : std::nullopt;
}

} // namespace allot::journal
