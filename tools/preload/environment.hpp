#pragma once

// The variables by which `allot wrap` tells the preloaded library what to do.

namespace allot::preload {

inline constexpr const char* library_name = "allot-preload.so";

/// The plugin's `cluster` option.
inline constexpr const char* cluster_variable = "ALLOT_WRAP_CLUSTER";
/// If set, the plugin's decisions go to standard error.
inline constexpr const char* verbose_variable = "ALLOT_WRAP_VERBOSE";
/// If set, an allotd answers, and this is the command that relays to it: a word on each line.
inline constexpr const char* relay_variable = "ALLOT_WRAP_RELAY";

/// Takes these variables, and the library's place in LD_PRELOAD, out of an environment whose
/// entries come from malloc.
void remove_from(char** environment);

} // namespace allot::preload
