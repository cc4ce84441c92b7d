#pragma once

#include "include/allot.h"
#include "tools/preload/authority.hpp"

#include <pmix_server.h>

#include <span>

namespace allot::preload {

/// Divides the keys of a query between allot and the launcher, and joins their answers.
struct QueryRouter {
    const allot_plugin_t& plugin;
    Authority& authority;
    pmix_server_query_fn_t launcher; ///< may be null

    /// Behaves as the `query` upcall.
    pmix_status_t route(pmix_proc_t* client, std::span<pmix_query_t> queries,
                        pmix_info_cbfunc_t cbfunc, void* cbdata) const;
};

} // namespace allot::preload
