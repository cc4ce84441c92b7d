#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace allot {

struct HostfileEntry {
    std::string name;
    /// Summed over the host's lines, where one without `slots=` counts 1. Absent for a host that
    /// is named once, with no number.
    std::optional<std::int64_t> slots;

    bool operator==(const HostfileEntry&) const = default;
};

/// The hosts of an Open MPI hostfile, each once, in the order first named. A line is like
/// "n1", "n[2-4] slots=4  # comment" or "n5:4". Throws InputError, which names `origin` and the
/// line.
std::vector<HostfileEntry> parse_hostfile(std::string_view text, std::string_view origin);

} // namespace allot
