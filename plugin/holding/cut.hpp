#pragma once

#include "plugin/holding/excerpt.hpp"

#include <vector>

namespace allot::plugin {

/// Marks the matches of the part that `cut` names, and all that depends on them: the memory and
/// GPUs of a slot that loses its last CPU, the storage of a rack that loses its last node.
/// `excerpt` is of `portions`, and is unfolded as far as that takes.
/// Throws InputError if the allocation does not have the part.
std::vector<bool> choose(const Cluster& cluster, const Portions& portions, Excerpt& excerpt,
                         const Cut& cut);

} // namespace allot::plugin
