#pragma once

#include "matcher/text/json.hpp"

#include <string>

namespace allot::cli {

/// An answer to ALLOT_QUERY_LINKS in a line for the nodes and one for the slots' GPUs. Each is left
/// out unless it has a link to tell of.
std::string link_lines(const OrderedJson& links);

} // namespace allot::cli
