#pragma once

#include "attrs/info.hpp"

#include <array>

// What allot has to know of OpenPMIx beyond the PMIx Standard.

namespace allot::pmix {

struct Version {
    std::array<int, 3> numbers{}; ///< zeros if they are not known
    bool is_prerelease = false;

    /// From the text of PMIx_Get_version.
    static Version parse(const char* text);

    /// A prerelease counts as its release.
    bool is_before(int major, int minor = 0, int release = 0) const {
        return numbers < std::array{major, minor, release};
    }
};

/// Of the libpmix that this process has loaded.
const Version& loaded_version();

/// Whether a peer raised the event with these infos, as `pevent` does. A server passes such events
/// on, whatever their code, so they prove nothing.
bool is_raised_by_peer(Infos event);

} // namespace allot::pmix
