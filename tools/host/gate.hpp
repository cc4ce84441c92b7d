#pragma once

#include <functional>
#include <string>

// Guards the sockets of this process's PMIx server. libpmix has no hook for that, so gate.cpp
// stands in for the two calls of the C library by which it accepts and greets a peer:
//
// - libpmix believes the uid that a peer claims, while the kernel knows who owns a local socket.
// - libpmix 4 and 5 crash if the host refuses a tool, or if the tool dies while it is greeted.
// - A peer that connects and says nothing, or only half its greeting, stalls the whole server.
// - Running out of file descriptors closes the listener for good.

namespace allot::host {

struct Admission {
    bool other_users = false; ///< of this machine
    bool other_hosts = false;
    /// Told of each connection that is turned away.
    std::function<void(const std::string&)> warn;
};

/// Call it before PMIx_server_init.
void set_admission(Admission chosen);

} // namespace allot::host
