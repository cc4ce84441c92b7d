#pragma once

#include "tools/process/descriptor.hpp"

#include <cstdint>
#include <optional>
#include <vector>

// A spawned rank checks in with the launcher's daemon on its host before it runs, and holds the
// connection until its last descendant has gone. Launchers do not say when that is.

namespace allot::ranks {

/// The name of the daemon's socket, which is local to the host and has no file.
inline constexpr const char* check_in_variable = "ALLOT_CHECK_IN";

struct CheckIn {
    std::int64_t step = 0;
    std::int64_t rank = 0; ///< in the step
    std::uint32_t rank_in_job = 0;
    std::array<char, 256> nspace{};
};

/// Waits for the daemon's answer. Returns the connection, and after it any lifeline, all of which
/// the rank must hold. Returns none if the rank must not run.
std::vector<process::Descriptor> check_in(const std::string& name, const CheckIn& rank);

// The daemon's side.

process::Descriptor listen_for_ranks(const std::string& name);
/// Not open if the peer is another user's.
process::Descriptor accept_rank(int listener);
/// Nothing once the rank has gone.
std::optional<CheckIn> receive_check_in(int connection);
/// `lifeline`, if open, keeps the scheduler from counting a killed daemon as gone.
void answer_check_in(int connection, bool may_run, const process::Descriptor& lifeline);

} // namespace allot::ranks
