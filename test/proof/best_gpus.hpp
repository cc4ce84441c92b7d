#pragma once

#include "test/proof/checker.hpp"

namespace allot::proof {

/// How a valid grant could have had better linked GPUs; empty if it could not. Each slot or node of
/// the job must ask for its GPUs in one request.
std::string better_gpus(const Tree& tree, const Load& load, const Jobspec& jobspec,
                        const Limits& limits, const Choice& job, const Picks& picks);

} // namespace allot::proof
