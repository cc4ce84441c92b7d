#pragma once

#include <hwloc.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The environment variables with which each vendor's runtime is told which GPUs to use.

namespace allot {

/// Copies this process's variables into the topology, so that they travel with its XML.
void note_visibility_variables(hwloc_topology_t topology);

/// The value that was noted, if the variable was set.
std::optional<std::string_view> noted_variable(hwloc_topology_t topology, std::string_view name);

/// One entry of such a variable: a number, or else a UUID.
struct GpuName {
    std::int64_t number = -1;
    std::string uuid;                ///< perhaps only its beginning
    std::vector<std::int64_t> tiles; ///< of an Intel card; none stands for all

    bool operator==(const GpuName&) const = default;
};

struct GpuList {
    std::string variable;
    std::vector<GpuName> names; ///< in the order in which the runtime numbers them
};

/// The list in a variable, or nothing if it restricts nothing. Throws InputError, which names the
/// variable, if the value is not one that the vendor defines.
std::optional<GpuList> noted_list(hwloc_topology_t topology, const std::string& variable);

/// What is left of `outer` by `inner`, whose numbers are positions in `outer`.
std::optional<GpuList> narrowed(const std::optional<GpuList>& outer, std::optional<GpuList> inner);

} // namespace allot
