#pragma once

#include "plugin/ledger/allocation.hpp"

#include <map>
#include <random>
#include <string>

namespace allot::plugin {

/// JGF for the machine of `two_racks`, as a careless administrator might describe it: with odd
/// names, long or short host names, and with hardware moved, redivided, mistyped or left out.
std::string odd_cluster(std::mt19937& random);

/// Hardware by names that mean the same in every odd cluster: 1 of "n0 thread2" or of "n1" whole,
/// or the bytes of "n0 memory".
using Hardware = std::map<std::string, Amount>;

/// What an allocation holds or has lent, together with what it is reported to lack.
Hardware hardware_promised(const Cluster& cluster, const Allocation& allocation);
Hardware hardware_missing(const Allocation& allocation);
/// What the cluster has.
Hardware hardware_of(const Cluster& cluster);

} // namespace allot::plugin
