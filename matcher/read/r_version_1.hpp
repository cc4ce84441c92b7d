#pragma once

#include "matcher/graph/resource.hpp"
#include "matcher/text/document.hpp"

// The `execution` member of Flux's R (RFC 20).

namespace allot {

struct RankedHost {
    Resource host; ///< without its parts
    Value entry;   ///< of R_lite
    std::size_t entry_index = 0;
};

/// In order of rank.
std::vector<RankedHost> hosts_of_r(const Value& execution);

/// The `children` of an entry of R_lite.
std::vector<Resource> parts_of_r(const Value& entry);

/// Seconds since 1970, or infinity.
double expiration_of_r(const Value& execution);

} // namespace allot
