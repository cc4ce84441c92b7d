#pragma once

#include "tools/process/descriptor.hpp"

#include <chrono>
#include <set>
#include <string>

// What must be known of Open MPI's daemons before a node joins or goes back. The agent that starts
// a daemon tells allot by locks on files in the runtime folder.

namespace allot::batch {

/// A daemon tells mpirun of its ranks' ends a moment after allot has heard of them, and gives no
/// sign of that. If it were killed sooner, mpirun would end the whole program.
inline constexpr std::chrono::seconds time_for_daemon_to_report{2};

/// Keep the result open while the daemon runs.
process::Descriptor record_daemon(const std::string& host);
/// Call it before the hosts go back. If any has a daemon, it waits for that to report.
void let_daemons_report(const std::set<std::string>& hosts);

/// Open MPI 5 never starts a second daemon on a host. While the result is open, the host must not
/// join again.
process::Descriptor bar_from_joining(const std::string& host);
bool is_barred(const std::string& host);

} // namespace allot::batch
