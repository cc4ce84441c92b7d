#pragma once

#include "attrs/info.hpp"
#include "matcher/text/idset.hpp"

#include <map>

namespace allot::preload {

/// The CPUs that each of a job's ranks on this host is bound to, by the kernel's numbers.
/// An unbound rank has none.
using Bindings = std::map<pmix_rank_t, IdSet>;

/// `job` is what the launcher gives to PMIx_server_register_nspace. Throws InputError.
Bindings bindings_in(std::string_view nspace, Infos job);

IdSet cpus_of(const Bindings& bindings);

} // namespace allot::preload
