#pragma once

#include "attrs/info.hpp"

namespace allot::preload {

/// Answers an upcall from any thread. The reply is made on the progress thread, since libpmix 4 and
/// 5 lose some that are not.
void reply(pmix_info_cbfunc_t cbfunc, void* cbdata, pmix_status_t status, InfoArray infos);

/// Sends an event to one peer of this server.
void notify(pmix_status_t event, const pmix_proc_t& target, InfoArray infos);

} // namespace allot::preload
