#pragma once

#include "plugin/ledger/allocation.hpp"

#include <array>
#include <string>
#include <string_view>

namespace allot::plugin {

/// Unguessable text from the kernel, which is asked once for several.
class Secrets {
public:
    /// 128 bits, in hexadecimal.
    std::string next();

private:
    std::array<std::uint64_t, 32> words_{};
    std::size_t left_ = 0;
};

/// Takes a time that does not depend on where they differ. An empty secret matches nothing.
bool matches_secret(std::string_view offered, std::string_view secret);

/// "17", or "17." and a secret.
struct AllocationId {
    Number number = 0;
    std::optional<std::string_view> secret;

    /// Throws Refusal, whose message never repeats the text, since that may hold a secret.
    static AllocationId parse(std::string_view text);
};

} // namespace allot::plugin
