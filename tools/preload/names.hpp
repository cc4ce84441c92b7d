#pragma once

#include <pmix_common.h>

#include <array>
#include <climits>
#include <string>
#include <string_view>
#include <unistd.h>

namespace allot::preload {

/// What `allot gather` calls this host, and what its launcher calls it to allotd.
inline std::string short_host_name() {
    std::array<char, HOST_NAME_MAX + 1> name{};
    gethostname(name.data(), name.size() - 1);
    const std::string_view full{name.data()};
    return std::string{full.substr(0, full.find('.'))};
}

inline pmix_proc_t proc_named(std::string_view nspace, pmix_rank_t rank) {
    pmix_proc_t proc{.rank = rank};
    nspace.copy(proc.nspace, PMIX_MAX_NSLEN);
    return proc;
}

} // namespace allot::preload
