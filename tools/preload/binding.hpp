#pragma once

#include "attrs/info.hpp"

#include <string>

namespace allot::preload {

/// The CPUs that a job's ranks on this host are bound to, by OS number, as in "0-3,8".
/// `job` is what the launcher gives to PMIx_server_register_nspace. Throws InputError.
std::string bound_cpus(std::string_view nspace, Infos job);

} // namespace allot::preload
