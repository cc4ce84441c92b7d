#pragma once

#include <fmt/core.h>

#include <string>

// The name of a server that keeps its state says which state that is. So its clients know that it
// may come back, and can tell its successor from any other server.

namespace allot::rendezvous {

inline constexpr std::string_view state_mark = "allotd-state";

/// What the server's name starts with. `file` is the state file's real path.
inline std::string name_for_state(const std::string& file) {
    return fmt::format("{}{:x}", state_mark, std::hash<std::string>{}(file));
}

/// Empty if that server keeps no state.
inline std::string state_named_in(const std::string& uri) {
    return uri.starts_with(state_mark) ? uri.substr(0, uri.find('-', state_mark.size())) : "";
}

} // namespace allot::rendezvous
