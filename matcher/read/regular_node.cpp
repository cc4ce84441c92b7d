#include "matcher/read/regular_node.hpp"

#include "matcher/graph/builder.hpp"
#include "matcher/text/error.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace allot {
namespace {

Resource core_of(std::int64_t id, std::int64_t threads) {
    Resource core{"core", id};
    for (std::int64_t thread = id * threads; thread < (id + 1) * threads; ++thread) {
        core.add({"hwthread", thread}).cpuset.add(thread);
        core.cpuset.add(thread);
    }
    return core;
}

} // namespace

Resource regular_node(const HardwareCounts& counts) {
    const std::int64_t per_socket = std::max<std::int64_t>(counts.numa_per_socket, 1);
    const std::int64_t domains = counts.sockets * per_socket;
    if (counts.cores * (counts.threads_per_core + 1) + domains > std::int64_t{max_location_parts})
        throw InputError(fmt::format("that makes more than {} parts", max_location_parts));
    if (counts.cores % domains != 0)
        throw InputError(fmt::format("{} cores do not divide evenly among {} {}", counts.cores,
                                     domains, per_socket > 1 ? "NUMA domains" : "sockets"));
    const std::int64_t cores_each = counts.cores / domains;
    const Amount memory_each = counts.memory / mebibyte / domains * mebibyte;
    const Amount memory_of_first = counts.memory - memory_each * (domains - 1);

    Resource node{.type = "node"};
    for (std::int64_t id = 0; id < domains; ++id) {
        if (id % per_socket == 0)
            node.add({"socket", id / per_socket});
        Resource& socket = node.contents.back();
        Resource& domain = counts.numa_per_socket > 0 ? socket.add({"numa", id}) : socket;
        for (std::int64_t core = 0; core < cores_each; ++core)
            domain.add(core_of(id * cores_each + core, counts.threads_per_core));
        if (counts.memory > 0)
            domain.add(byte_pool("memory", id > 0 ? memory_each : memory_of_first)).id = id;
    }
    return node;
}

} // namespace allot
