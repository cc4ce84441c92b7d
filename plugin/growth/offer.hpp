#pragma once

#include "plugin/growth/trial.hpp"

#include <memory>
#include <string>

namespace allot::plugin {

/// The cluster as it would be if every node that the parent offers had joined it.
class OfferedCluster {
public:
    OfferedCluster(const Cluster& current, const Cluster& offer);

    /// Starts from what is held on the current cluster.
    Trial trial(const Occupancy& now);
    /// Starts from an empty cluster, and as if the `joined` nodes had not joined yet.
    Trial empty_trial(const Hosts& joined);

    std::vector<std::string> names_of(const Hosts& hosts) const;
    /// Passes over names that it does not know.
    Hosts hosts_named(const std::vector<std::string>& names) const;

private:
    std::shared_ptr<const Cluster> cluster_;
    Matcher matcher_;
    Hosts spare_;
};

} // namespace allot::plugin
