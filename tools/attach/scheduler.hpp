#pragma once

#include "tools/server/server.hpp"

// allotd as the scheduler of a running PRRTE. It stays a server for its own tools too.
// `dvm` is what `prte --report-uri` wrote, or that file. If it is empty, nothing is done.

namespace allot::attach {

/// Adds what a scheduler's server needs. Throws if the libpmix in use cannot be one.
server::ServerOptions as_scheduler_of(const std::string& dvm, server::ServerOptions options);

/// Throws if PRRTE cannot be reached.
void attach_to(const std::string& dvm, server::Server& server);

} // namespace allot::attach
