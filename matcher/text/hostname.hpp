#pragma once

#include <string>
#include <string_view>

namespace allot {

/// As the kernel has it.
std::string own_host_name();

/// In lower case and with no final dot, as DNS compares names.
std::string canonical_host_name(std::string_view name);

/// An IPv4 or IPv6 address, whose dots do not set off a domain.
bool is_address(std::string_view name);

/// "n1" for "n1.hpc.example". An address stays whole.
std::string_view short_host_name(std::string_view name);

/// Whether the names are equal, or one is the other followed by a domain, in any letter case.
/// To find a name among a cluster's hosts, use Cluster::resolve_host, which detects ambiguity.
bool same_host(std::string_view first, std::string_view second);

} // namespace allot
