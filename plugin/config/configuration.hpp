#pragma once

#include "matcher/graph/cluster.hpp"
#include "plugin/config/queue.hpp"

#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace allot::plugin {

/// All that `--cluster` tells the scheduler.
struct Configuration {
    std::shared_ptr<const Cluster> cluster;
    std::vector<Queue> queues;
    std::vector<std::string> warnings; ///< what the description has and allot does not use
    /// When the resources must be given back, in seconds since 1970.
    double expiration = std::numeric_limits<double>::infinity();
};

/// Takes whatever read_description does. Throws InputError, which names the file and place.
Configuration read_configuration(const std::string& path);

/// As read_configuration, for the text of a file at `origin`.
Configuration parse_configuration(std::string_view text, const std::string& origin);

} // namespace allot::plugin
