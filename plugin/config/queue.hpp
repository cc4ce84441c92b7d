#pragma once

#include "matcher/jobspec/constraint.hpp"

#include <cstdint>
#include <string>

namespace allot::plugin {

/// A named share of the cluster. A limit of 0 is no limit.
struct Queue {
    std::string name;
    Constraint nodes;
    std::int64_t max_nodes = 0;
    std::int64_t max_cores = 0;
    std::int64_t max_gpus = 0;
    std::int64_t max_seconds = 0;
    std::int64_t default_seconds = 0;
    bool is_default = false;
    std::int64_t priority = 0; ///< of a request that gives none; higher goes first
    std::string near;          ///< the `allot.near` of a request that gives none; may be empty
};

} // namespace allot::plugin
