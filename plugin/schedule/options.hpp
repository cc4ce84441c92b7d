#pragma once

#include "include/allot.h"
#include "matcher/graph/resource.hpp"
#include "plugin/queue/settings.hpp"

#include <span>

namespace allot::plugin {

struct InstanceOptions {
    // Absolute, since the host may change its directory before a reload. Either may be empty.
    std::string cluster;
    std::string state;
    std::string host_keys;
    std::vector<Resource> pools;
    Settings settings;
};

/// Reads the operator's key too, or makes one. Throws InputError.
InstanceOptions read_options(std::span<const allot_option_t> given);

} // namespace allot::plugin
