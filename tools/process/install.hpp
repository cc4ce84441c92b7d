#pragma once

#include <string>

namespace allot::process {

/// The absolute path of "allot.so" or "allot-preload.so", found from where the running code lies,
/// so that a build tree and a moved installation both use their own. Throws if there is none.
std::string installed_library(const std::string& name);

} // namespace allot::process
