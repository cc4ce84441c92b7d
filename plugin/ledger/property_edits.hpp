#pragma once

#include "matcher/graph/cluster.hpp"

namespace allot::plugin {

/// What the operator has changed, by host: "name" or "name=value" is set, and "^name" is removed.
/// A host has one edit for each name.
using PropertyEdits = std::map<std::string, std::vector<std::string>>;

/// Each of `later` replaces those of `earlier` that have its name.
std::vector<std::string> overlaid(std::vector<std::string> earlier,
                                  std::span<const std::string> later);

/// Lays edits over the properties that a cluster's description gave its hosts.
class PropertyOverlay {
public:
    /// `cluster` may have earlier edits of this overlay, which are taken back.
    std::shared_ptr<const Cluster> apply(std::shared_ptr<const Cluster> cluster,
                                         const PropertyEdits& edits);

private:
    std::map<LocationId, Properties> described_; ///< of the hosts that have been edited
};

} // namespace allot::plugin
