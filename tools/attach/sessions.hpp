#pragma once

#include "attrs/info.hpp"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

// Orders to the attached PRRTE, which keeps the nodes of each allocation in a session. Each waits
// for the answer, so none may run on PMIx's progress thread. They throw std::runtime_error.

namespace allot::attach {

/// PMIx 7's PMIX_DVM_IS_READY.
inline constexpr pmix_status_t dvm_is_ready = -195;

/// Whether the libpmix in use is that of PRRTE 5, or later.
bool has_elastic_dvm();

using SessionId = std::uint32_t;

using NodeSlots = std::map<std::string, std::int64_t>;
/// "n1,n2"
std::string names_of(const NodeSlots& nodes);
/// "n1:36,n2:36". PRRTE gives a plain name one slot.
std::string with_slots(const NodeSlots& nodes);

/// PRRTE numbers sessions itself and has no query for that, so this tries those around `guess`.
/// Gives nothing if the allocation has no session.
std::optional<SessionId> find_session(const std::string& allocation_id, SessionId guess);

/// Makes a session of these nodes, which belongs to `owner`.
SessionId create_session(const std::string& allocation_id, const pmix_proc_t& owner,
                         const NodeSlots& nodes);

/// Ends the session's jobs, and then the daemons on its nodes.
void terminate_session(SessionId session);

/// Ends the daemons on these nodes, and whatever runs there.
void remove_nodes(const NodeSlots& nodes);

/// Sends an event to a process of the DVM. This alone returns at once, and any thread may call it.
void notify_through_dvm(pmix_status_t event, const pmix_proc_t& target, InfoArray details);

} // namespace allot::attach
