#pragma once

#include "tools/pmix/libpmix.hpp"

#include <optional>

// How releases of libpmix differ for a server, as read in their source.

namespace allot::compat {

/// 4.2 to 7. Each believes its peers and can be stalled by them, and the gate mends that only if
/// the release makes the socket calls that overrides.cpp expects.
bool is_known(const pmix::Version& version);

struct Defects {
    /// It crashes if a tool dies while its greeting is answered.
    bool crashes_on_lost_tool = false;
    /// If two ranks of a fence are lost in one turn of its event loop, it frees the fence twice.
    bool frees_fence_twice = false;
    /// It passes a peer's queries to PMIx_Query_info_nb, and crashes on that of `pattrs`.
    bool crashes_on_attribute_query = false;
};

/// This and the next are for a known release.
Defects defects_of(const pmix::Version& version);

/// Where `resource_block` lies among the upcalls of pmix_server_module_t, if it has that.
std::optional<std::size_t> slot_of_resource_block(const pmix::Version& version);

} // namespace allot::compat
