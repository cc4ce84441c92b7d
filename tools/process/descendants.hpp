#pragma once

#include "tools/process/task.hpp"

// For a process that is a subreaper (see prctl), whose descendants stay so even if they detach.

namespace allot::process {

/// As waitpid for any child that has ended, without blocking.
pid_t reap_any(int& status);
/// What the children that were reaped since the last call have used.
ResourceUse take_use_of_reaped();

void signal_descendants(int number);

/// Returns once there are none, not even one that was forked meanwhile. Reaps every child.
/// `group` is a process group of theirs, or 0. If that has them all, no search is needed.
void kill_descendants(int group);

} // namespace allot::process
