#pragma once

#include "test/proof/limits.hpp"
#include "test/proof/rules.hpp"

#include <stdexcept>

namespace allot::proof {

/// Thrown when there are too many placements to try them all.
struct TooLarge : std::runtime_error {
    TooLarge() : std::runtime_error("too large for exhaustive search") {}
};

/// Where a search starts, if part of the job is placed already.
struct Start {
    int scope = outside;
    Set siblings; ///< matched by this very list
    Set nodes;    ///< matched by the job's `node` requests
    Set touched;  ///< by the job
};

/// Whether the minimum of every need can be met at once, found by trying every placement.
bool fits(const Tree& tree, const Load& load, const Limits& limits, const std::vector<Need>& needs,
          const Start& start = {});

/// The first choice that fits, or null.
const Choice* first_that_fits(const Tree& tree, const Load& load, const Limits& limits,
                              const std::vector<Choice>& choices);

} // namespace allot::proof
