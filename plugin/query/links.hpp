#pragma once

#include "plugin/holding/holding.hpp"

namespace allot::plugin {

/// The answer to ALLOT_QUERY_LINKS. allot.h gives its form.
std::string links_json(const Cluster& cluster, const Holding& holding);

} // namespace allot::plugin
