#pragma once

#include "test/e2e/support/daemon.hpp"
#include "tools/process/descriptor.hpp"

#include <cstddef>
#include <string>

// A daemon's connections, below PMIx.

namespace allot::test {

int port_of(const Daemon& daemon);

process::Descriptor connect_to(const Daemon& daemon, const char* address = "127.0.0.1");
void send_bytes(const process::Descriptor& connection, std::string_view bytes);
/// Waits for some bytes. They are empty if the other end has hung up.
std::string receive_bytes(const process::Descriptor& connection);

/// What `allot status` would send first to this daemon, which does not get it.
std::string greeting_for(const Daemon& daemon);

/// The bytes that have reached the daemon's connections, and that it has not read.
std::size_t unread_bytes(const Daemon& daemon);

} // namespace allot::test
