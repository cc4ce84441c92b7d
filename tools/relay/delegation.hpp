#pragma once

#include "attrs/info.hpp"

// How a launcher speaks to allotd for its ranks. It makes ordinary allocation requests, and names
// the rank in a PMIX_REQUESTOR, as PRRTE does to a scheduler. Of several, the last counts.

namespace allot::relay {

/// PMIX_REQUESTOR, which PMIx 4's headers lack. In an event, it says whom that is for.
inline constexpr const char* key_requestor = "pmix.requestor";

/// Directive: the requestor's job has ranks on PMIX_HOSTNAME, which are bound to PMIX_CPUSET.
inline constexpr pmix_alloc_directive_t job_started = PMIX_ALLOC_EXTERNAL + 64;
/// Directive: the requestor has ended, or with PMIX_RANK_WILDCARD, its job has on this host.
inline constexpr pmix_alloc_directive_t proc_gone = PMIX_ALLOC_EXTERNAL + 65;

/// What allotd calls a namespace that this user's peer speaks for.
inline std::string delegated_name(uid_t user, std::string_view nspace) {
    return std::to_string(user).append("/").append(nspace);
}

/// For an event, where only PMIx's own attributes follow the requestor: cuts `infos` short before
/// its last requestor, and returns that. Null if there is none.
inline const pmix_proc_t* take_requestor(Infos& infos) {
    for (std::size_t index = infos.size(); index-- > 0;) {
        const pmix_info_t& info = infos[index];
        if (key_of(info) == key_requestor && info.value.type == PMIX_PROC) {
            infos = infos.first(index);
            return info.value.data.proc;
        }
    }
    return nullptr;
}

} // namespace allot::relay
