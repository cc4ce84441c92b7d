#pragma once

// For a process that is a subreaper (see prctl), whose descendants stay so even if they detach.

namespace allot::process {

void signal_descendants(int number);

/// Returns once there are none, not even one that was forked meanwhile. Reaps every child.
/// `group` is a process group of theirs, or 0. If that has them all, no search is needed.
void kill_descendants(int group);

} // namespace allot::process
