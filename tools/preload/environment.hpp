#pragma once

#include "tools/process/environment.hpp"

// The variables by which `allot wrap` tells the preloaded library what to do.

namespace allot::preload {

inline constexpr const char* library_name = "allot-preload.so";

/// The plugin's `cluster` option.
inline constexpr const char* cluster_variable = "ALLOT_WRAP_CLUSTER";
/// If set, the plugin's decisions go to standard error.
inline constexpr const char* verbose_variable = "ALLOT_WRAP_VERBOSE";
/// If set, an allotd answers, and this is the command that relays to it: a word on each line.
inline constexpr const char* relay_variable = "ALLOT_WRAP_RELAY";

/// If set, a spawn with no grant gets a core for each process.
inline constexpr const char* auto_variable = "ALLOT_WRAP_AUTO";
/// If set, the user has left the binding to mpirun, which binds more than two ranks to sockets.
inline constexpr const char* default_binding_variable = "ALLOT_WRAP_DEFAULT_BINDING";
/// If set, the launcher runs in a batch job, where unbound ranks count as using cores too.
inline constexpr const char* in_job_variable = "ALLOT_WRAP_IN_JOB";
/// The path of the `allot` command, which starts each spawned rank on its slot.
inline constexpr const char* program_variable = "ALLOT_WRAP_PROGRAM";
/// In a rank's environment: its job has been placed on purpose, and must not be moved to free
/// cores. mpirun passes variables with this prefix on to other hosts.
inline constexpr const char* pinned_variable = "OMPI_ALLOT_PINNED";

/// Takes these variables, and the libraries' places in LD_PRELOAD, out of a rank's environment.
void remove_wrap_variables(process::Words& environment);

} // namespace allot::preload
