#pragma once

#include "attrs/request.hpp"
#include "plugin/holding/owned_resources.hpp"

#include <span>
#include <string>

namespace allot::plugin {

/// The part of a set of owned resources that a caller names.
struct Cut {
    const Selection& selection;
    /// The allocation's nodes in the order of its answers. Counts are taken from the end.
    std::span<const std::string> node_order;
    bool hwthreads = false;
    bool of_loans = false; ///< choose among what is lent, not among what is held
};

/// Marks the matches of the part, and all that hangs on it: the memory and GPUs of a slot that
/// loses its last CPU, the storage of a rack that loses its last node. Unfolds `owned` as far as
/// that takes. Throws InputError if the owned resources does not have the part.
std::vector<bool> choose(const Cluster& cluster, OwnedResources& owned, const Cut& cut);

} // namespace allot::plugin
