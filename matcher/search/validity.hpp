#pragma once

#include "matcher/search/plan.hpp"

#include <string_view>

// Whether a request makes sense on a cluster. Each of these throws InputError if it does not.

namespace allot::matching {

[[noreturn]] void reject(const Request& request, std::string_view why);

/// The Amount in one of a request's units. Also checks that the request suits its type.
Amount unit_of(const Request& request, const Type& type);

/// An alternative that is never tried is held to the same standard as one that is.
void check_untried(const Cluster& cluster, const Request& request);

/// Checks the options that have a meaning only in some places of a jobspec.
void check_options(const ClusterIndex& cluster_index, const Step& step, const Step& parent);

/// Checks `within`, `spread` and `near`, whose types the cluster must have.
void check_locality(const ClusterIndex& cluster_index, const Jobspec& jobspec);

/// Why `gpus_linked` cannot apply to this step for GPUs; null if it can, or has nothing to say of
/// it.
const char* why_not_linkable(const ClusterIndex& cluster_index, const Plan& plan, StepId id);

} // namespace allot::matching
