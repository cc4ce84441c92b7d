#include "tools/mpi/spawn.hpp"

#include "tools/batch/system.hpp"
#include "tools/mpi/launcher.hpp"

#include <fmt/core.h>

namespace allot::mpi {

/// Open MPI 5.0 fails at its second spawn across nodes, and Debian's MPICH 4 at its first. MPICH
/// 5.0 hangs if a program of one rank spawns on another node.
Family family_that_spawns(std::string_view library, const process::Words& launcher,
                          std::int64_t ranks) {
    // Only there do daemons start through the workers, and so inherit the way to the dispatcher.
    if (launcher.empty() || batch::system_of_job() == nullptr)
        return Family::none;
    const Family family = family_of_launcher(launcher.front());
    const bool is_tested = family == Family::mpich
                               ? library.starts_with("MPICH Version: 5.0.") && ranks > 1
                               : library.starts_with("Open MPI v4.1.");
    return is_tested && family != Family::unknown ? family : Family::none;
}

/// Hydra places all the commands of one spawn by the hosts of the last, so it gets only one.
process::Words commands_for_spawn(Family family, const process::Words& nodes) {
    if (family == Family::mpich)
        return {fmt::format("{} hosts={}", nodes.size(), hosts_for_hydra(nodes))};
    process::Words commands;
    for (const auto& [node, ranks] : ranks_by_node(nodes))
        commands.push_back(
            fmt::format("{1} host={0}:{1} add-host={0}:{1} map_by=slot:oversubscribe bind_to=none",
                        node, ranks));
    return commands;
}

} // namespace allot::mpi
