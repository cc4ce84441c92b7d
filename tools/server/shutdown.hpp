#pragma once

#include "tools/gate/gate.hpp"

#include <string>

// The steps that take the place of PMIx_server_finalize. In libpmix 4 and 5 that call deadlocks if
// a peer's message arrives meanwhile: it waits for the progress thread, and holds a lock that the
// thread needs.

namespace allot::server {

/// Returns when libpmix has sent the replies that it has, or else after a second.
void send_last_replies(gate::Gate& gate);

/// No upcall follows, and no call of PMIx may.
void halt_progress_thread();

/// Removes the files by which libpmix advertised this server, as it does for a scheduler. libpmix 6
/// would refuse to start another while they are there.
void remove_contact_files(const std::string& uri) noexcept;

} // namespace allot::server
