#pragma once

#include "matcher/search/plan.hpp"

#include <string>

namespace allot::matching {

/// "the cluster has no type 'cor'; did you mean 'core'?"
std::string describe_unknown_type(const Cluster& cluster, const std::string& type);

/// The same for the first host or property that the plan asks for and nothing has; else empty.
std::string describe_unknown_name(const Cluster& cluster, const Plan& plan);

} // namespace allot::matching
