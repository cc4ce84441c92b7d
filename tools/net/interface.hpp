#pragma once

#include <string>

namespace allot::net {

struct Interface {
    std::string name;
    std::string address; ///< IPv4, with dots
};

/// This machine's first interface that has the name, has the address or lies in the subnet.
/// libpmix can match subnets too, but takes one of /32 to mean every interface. Throws InputError.
Interface find_interface(const std::string& network);

} // namespace allot::net
