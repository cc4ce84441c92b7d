#pragma once

#include "plugin/growth/trial.hpp"

#include <memory>
#include <string>

namespace allot::plugin {

/// Its cores, GPUs and memory.
Totals size_of_node(const Cluster& cluster, LocationId host);

/// The cluster as it would be if every node that the parent offers had joined it.
class OfferedCluster {
public:
    OfferedCluster(const Cluster& current, const Cluster& offer);

    const Cluster& cluster() const { return *cluster_; }

    /// Starts from what is held on the current cluster.
    Trial trial(const Occupancy& now);
    /// Starts with only `lasting` held, of which what lies on a spare node is passed over.
    Trial empty_trial(std::vector<Hold> lasting);

    std::vector<std::string> names_of(const Hosts& hosts) const;
    /// Passes over names that it does not know.
    Hosts hosts_named(const std::vector<std::string>& names) const;

private:
    std::shared_ptr<const Cluster> cluster_;
    Matcher matcher_;
    Hosts spare_;
};

} // namespace allot::plugin
