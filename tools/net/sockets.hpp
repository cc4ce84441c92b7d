#pragma once

#include "tools/process/descriptor.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <string>

// The few socket calls that a server makes, as C++.

namespace allot::net {

template <class Value>
void set_option(int socket, int level, int name, const Value& value) {
    setsockopt(socket, level, name, &value, sizeof value);
}

/// A socket that listens on an IPv4 address, and never blocks. Port 0 is any that is free.
process::Descriptor listen_on(const std::string& address, int port);

/// The port at this end of an IPv4 socket, or 0 if the descriptor is something else.
int port_of(int socket);

/// With dots.
std::string text_of(in_addr address);

/// The IPv4 address of a host name, or of an address, with dots. Throws std::runtime_error.
std::string resolve(const std::string& host);

} // namespace allot::net
