#pragma once

#include "tools/pmix/libpmix.hpp"

#include <optional>

// How releases of libpmix differ for a server, as read in their source.

namespace allot::compat {

/// An unknown release is taken to have them all.
struct Defects {
    /// It crashes if a tool dies while its greeting is answered.
    bool crashes_on_lost_tool = true;
    /// If two ranks of a fence are lost in one turn of its event loop, it frees the fence twice.
    bool frees_fence_twice = true;
    /// It passes a peer's queries to PMIx_Query_info_nb, and crashes on that of `pattrs`.
    bool crashes_on_attribute_query = true;
};

Defects defects_of(const pmix::Version& version);

/// Where `resource_block` lies among the upcalls of pmix_server_module_t. Nothing if the release
/// has none, or is unknown: there the slot may be that of an upcall with other arguments.
std::optional<std::size_t> slot_of_resource_block(const pmix::Version& version);

} // namespace allot::compat
