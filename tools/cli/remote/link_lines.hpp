#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace allot::cli {

/// An answer to ALLOT_QUERY_LINKS in a line for the nodes and one for the slots' GPUs. Each is left
/// out unless it has a link to tell of.
std::string link_lines(const nlohmann::ordered_json& links);

} // namespace allot::cli
