#pragma once

#include "attrs/info.hpp"

#include <cstdint>
#include <string>
#include <vector>

// What PMIx needs to know of a job whose ranks all run on this machine, and what they need of it.

namespace allot::server {

/// For PMIx_server_register_nspace.
InfoArray job_description(std::uint32_t size);

/// This process's environment, with the variables that lead a registered rank to the server.
std::vector<std::string> environment_of(const pmix_proc_t& rank, const std::string& uri);

} // namespace allot::server
