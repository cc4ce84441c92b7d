#pragma once

#include "matcher/state/occupancy.hpp"
#include "plugin/holding/owned_resources.hpp"

#include <map>
#include <string>
#include <unordered_map>

// A set of owned resources by the names of its resources, which outlive a restart and a change to
// the cluster.

namespace allot::plugin {

struct NamedMatch {
    MatchId parent = top_level;
    std::uint32_t request = 0;
    Use use = Use::shared;
    std::string label;
    /// A host's name, so that it may move to another rack; any other location's path; "/" for the
    /// root.
    std::string location;
    std::vector<std::string> parts; ///< paths from the location, which itself is ""
    Amount amount = 0;
    Time lent_until = 0;

    bool operator==(const NamedMatch&) const = default;
};

using NamedMatches = std::vector<NamedMatch>;

/// A rack held whole is spelt out host by host, since another may have joined it by next time.
NamedMatches name_matches(const Cluster& cluster, OwnedResources owned,
                          const NamedMatches& vanished);

/// "n3, n4/socket1/core9 and 12 more"
std::string describe(const NamedMatches& matches);

/// Finds named matches on a cluster that may have changed.
class Resolver {
public:
    struct Found {
        OwnedResources owned;
        /// What the cluster no longer has, or no longer has free.
        NamedMatches vanished;
    };

    explicit Resolver(Occupancy& occupancy);

    /// The occupancy is left as it was, and can take the owned resources.
    Found resolve(const NamedMatches& matches);

private:
    class Pass;
    using PartsByName = std::unordered_map<std::string, std::optional<PartId>>;

    std::optional<Vertex> find(const std::string& location_name, const std::string& path);
    std::optional<LocationId> find_location(const std::string& name) const;
    std::optional<PartId> find_part(LocationId location, const std::string& path);

    Occupancy& occupancy_;
    const Cluster& cluster_;
    std::map<LayoutId, PartsByName> parts_;
};

} // namespace allot::plugin
