#pragma once

#include "tools/host/server.hpp"

// allotd as the scheduler of a running PRRTE. It stays a server for its own tools too.

namespace allot::attach {

/// Adds what a scheduler's server needs. Throws if the libpmix in use cannot be one.
void prepare_scheduler(host::ServerOptions& options);

/// `dvm` is what `prte --report-uri` wrote, or that file. Throws if PRRTE cannot be reached.
void attach_to(host::Server& server, const std::string& dvm);

} // namespace allot::attach
