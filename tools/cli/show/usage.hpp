#pragma once

#include "tools/cli/show/scene.hpp"

#include <map>

namespace allot::cli {

/// An index into ClusterUsage::holders, or one of the two below.
using HolderId = std::int32_t;
inline constexpr HolderId nobody = -1;
/// All the allocations other than the one in focus.
inline constexpr HolderId others = -2;

struct Mark {
    HolderId holder = nobody;
    /// Tells apart the copies of a slot on one location, and else the allocations.
    std::uint32_t letter = 0;

    auto operator<=>(const Mark&) const = default;
};

/// Who holds the parts of one location. Locations that are used alike compare equal.
struct LocationUsage {
    std::vector<Mark> whole; ///< for each part; empty if nothing is held
    std::map<std::pair<PartId, Mark>, Amount> drawn;
    bool drained = false;

    Mark at(PartId part) const { return whole.empty() ? Mark{} : whole[part]; }
    auto operator<=>(const LocationUsage&) const = default;
};

struct ClusterUsage {
    /// The slots of the allocation in focus, or else all allocations.
    std::vector<std::string> holders;
    std::vector<LocationUsage> locations; ///< for each location
};

/// `focus` is null, or one of the scene's grants.
ClusterUsage usage_of(const Scene& scene, const ShownGrant* focus);

/// "allocation 17 (solver)"
std::string title_of(const ShownGrant& grant);

} // namespace allot::cli
