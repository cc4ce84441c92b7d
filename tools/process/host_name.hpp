#pragma once

#include <unistd.h>

#include <array>
#include <climits>
#include <string>

namespace allot::process {

inline std::string host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

/// What `allot gather` calls this host, and what its launcher calls it to allotd.
inline std::string short_host_name() {
    const std::string name = host_name();
    return name.substr(0, name.find('.'));
}

} // namespace allot::process
