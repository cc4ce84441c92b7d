#pragma once

#include "attrs/request.hpp"
#include "plugin/holding/portion.hpp"

#include <span>
#include <vector>

namespace allot::plugin {

/// The part of a holding that a caller names.
struct Cut {
    const Selection& selection;
    bool hwthreads = false;
    bool of_loans = false; ///< choose among what is lent, not among what is held
};

/// The portions of a holding that a change may touch, joined into one tree. Editing only these
/// keeps the cost of a change apart from how many slots the other hosts have.
struct Excerpt {
    std::vector<bool> includes; ///< for each portion of the holding
    OwnedResources owned;
    std::vector<HostPosition> hosts; ///< in the order of the node list
};

/// Which portions a cut may touch. Throws InputError if a host's name is ambiguous.
std::vector<bool> portions_to_cut(const Cluster& cluster, const Portions& portions,
                                  std::span<const std::string> labels, const Cut& cut);

/// Which portions a change to `hosts` may touch.
std::vector<bool> portions_on(const Portions& portions, std::vector<LocationId> hosts);

/// The tree still needs its labels and its next key. A match whose parent is not included is at
/// the top level.
Excerpt excerpt_of(const Portions& portions, std::vector<bool> includes);

} // namespace allot::plugin
