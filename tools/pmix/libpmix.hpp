#pragma once

#include "attrs/info.hpp"

// What allot has to know of OpenPMIx beyond the PMIx Standard.

namespace allot::pmix {

/// Whether the libpmix that this process has loaded is older than that release.
bool libpmix_is_before(int major, int minor = 0, int release = 0);

/// Whether a peer raised the event with these infos, as `pevent` does. A server passes such events
/// on, whatever their code, so they prove nothing.
bool is_raised_by_peer(Infos event);

} // namespace allot::pmix
