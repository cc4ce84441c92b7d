#pragma once

#include "plugin/holding/scope.hpp"

#include <vector>

namespace allot::plugin {

/// Marks the matches of `part`, and all that depends on them: the memory and
/// GPUs of a slot that loses its last CPU, the storage of a rack that loses its last node.
/// `builder` was opened from `holding`, and is unfolded as far as that takes.
/// Throws InputError if the allocation does not have the part.
std::vector<bool> choose(const Cluster& cluster, const Holding& holding, HoldingBuilder& builder,
                         const Selection& part, bool hwthreads, Among among);

} // namespace allot::plugin
