#include "tools/compat/server/releases.hpp"

namespace allot::compat {

bool is_known(const pmix::Version& version) {
    return !version.is_before(4, 2) && version.is_before(8);
}

Defects defects_of(const pmix::Version& version) {
    // OpenPMIx 50c603bf6 and its neighbours came after the first prereleases of 7.
    const bool is_mended = !version.is_before(7) && !version.is_prerelease;
    return {.crashes_on_lost_tool = !is_mended,
            .frees_fence_twice = !is_mended,
            .crashes_on_attribute_query = version.is_before(4, 2, 5)};
}

std::optional<std::size_t> slot_of_resource_block(const pmix::Version& version) {
    if (version.is_before(6))
        return std::nullopt;
    // 6.1 put `tool_connected2` and `log2` before it.
    return version.is_before(6, 1) ? 29 : 31;
}

} // namespace allot::compat
