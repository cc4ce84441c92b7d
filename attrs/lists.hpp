#pragma once

#include "attrs/values.hpp"
#include "matcher/text/idset.hpp"

#include <string>
#include <vector>

// Attributes with an entry for each node. Each may be plain text or whatever PMIx_generate_regex
// made of it. The readers throw InputError, and leave it to the caller to name the attribute.

namespace allot::attrs {

/// "a,n[01-04]". Each name comes once, where it was first written. There may be none.
std::vector<std::string> read_hosts(const pmix_info_t& info, Reading& reading);

/// The hosts in the file at that path.
std::vector<std::string> read_hostfile(const pmix_info_t& info, Reading& reading);

/// "4,4,2" or "4(x2),2"
std::vector<std::int64_t> read_cpu_counts(const pmix_info_t& info, Reading& reading);

/// "0-3;8,10"
std::vector<IdSet> read_cpu_lists(const pmix_info_t& info, Reading& reading);

} // namespace allot::attrs
