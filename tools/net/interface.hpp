#pragma once

#include <string>
#include <vector>

namespace allot::net {

struct Interface {
    std::string name;
    std::string address;              ///< IPv4, with dots
    bool reaches_other_hosts = false; ///< it is up, and no loopback
};

/// One for each IPv4 address of this machine.
std::vector<Interface> interfaces();

/// This machine's first interface that has the name, has the address or lies in the subnet.
/// libpmix can match subnets too, but takes one of /32 to mean every interface. Throws InputError.
Interface find_interface(const std::string& network);

} // namespace allot::net
