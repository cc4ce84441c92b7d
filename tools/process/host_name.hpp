#pragma once

#include "matcher/text/hostname.hpp"

#include <string>

namespace allot::process {

/// What `allot gather` calls this host, and what its launcher calls it to allotd.
inline std::string short_host_name() {
    const std::string name = own_host_name();
    return name.substr(0, name.find('.'));
}

} // namespace allot::process
