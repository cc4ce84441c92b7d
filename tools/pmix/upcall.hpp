#pragma once

#include "tools/pmix/connection.hpp"

namespace allot::pmix {

/// Calls a function that behaves as an upcall of a PMIx server: it either returns an error, or
/// answers through the C callback and data that it is given. Either way `done` is called once.
/// Neither may throw.
void call_upcall(const std::function<pmix_status_t(pmix_info_cbfunc_t, void*)>& upcall,
                 Connection::Callback done);

} // namespace allot::pmix
