#include "tools/pmix/libpmix.hpp"

#include <pmix.h>

#include <array>
#include <cstdio>

namespace allot::pmix {

bool libpmix_is_before(int major, int minor, int release) {
    static const std::array<int, 3> loaded = [] {
        int first = 0;
        int second = 0;
        int third = 0;
        // NOLINTNEXTLINE(cert-err34-c): the text is libpmix's own.
        std::sscanf(PMIx_Get_version(), "%*s %d.%d.%d", &first, &second, &third);
        return std::array{first, second, third};
    }();
    return loaded < std::array{major, minor, release};
}

bool is_raised_by_peer(Infos event) {
    return find_info(event, "pmix.srvr.internal.notify") != nullptr;
}

} // namespace allot::pmix
