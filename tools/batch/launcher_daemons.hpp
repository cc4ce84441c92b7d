#pragma once

#include "tools/process/descriptor.hpp"

#include <set>
#include <string>

// Open MPI keeps a daemon on every node that it has used, and ends the whole job if one is lost. So
// that a node can go back to Slurm all the same, three processes share files in the runtime folder:
//
//     excused-HOST        made by allot before it gives HOST back
//     daemon-PID-RANK     a link to that, made by the agent that starts mpirun PID's daemon RANK
//     daemon-on-HOST      locked by that agent while the daemon runs
//     barred-HOST         locked by that agent until mpirun ends, if that is Open MPI 5
//
// allot-mpirun.so hides from mpirun the loss of a daemon whose link leads to a file.

namespace allot::batch {

/// Keep the result open while the daemon runs.
process::Descriptor record_daemon(const std::string& host, pid_t mpirun, const std::string& rank);

/// Open MPI 5 never starts a second daemon on a host. While the result is open, the host must not
/// join again.
process::Descriptor bar_from_joining(const std::string& host);
bool is_barred(const std::string& host);

/// Call it before the hosts go back. It may wait two seconds.
void excuse_daemons_on(const std::set<std::string>& hosts);
bool is_excused(const std::string& host);

} // namespace allot::batch
