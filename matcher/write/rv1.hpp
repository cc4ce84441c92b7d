#pragma once

#include "matcher/state/placement.hpp"

#include <span>
#include <string>

namespace allot {

/// Seconds since the epoch; 0 is left out.
struct Validity {
    double start = 0;
    double expiration = 0;
};

/// Appends R version 1 (Flux RFC 20) as one line of JSON. What R has no words for, such as memory
/// and a rack's storage, goes under its `scheduling` key.
void append_rv1(std::string& out, const Cluster& cluster, const Placement& placement,
                Validity validity = {});

/// The same, for a caller that already has the placement's holds.
void append_rv1(std::string& out, const Cluster& cluster, const Placement& placement,
                std::span<const Hold> holds, Validity validity);

} // namespace allot
