#include "tools/mpi/spawn.hpp"

#include "tools/batch/system.hpp"

#include <fmt/core.h>

namespace allot::mpi {

/// Open MPI 5.0 fails at its second spawn across nodes, and Debian's MPICH 4 at its first.
Family family_that_spawns(std::string_view library, const process::Words& launcher) {
    // Only there do daemons start through the workers, and so inherit the way to the dispatcher.
    if (launcher.empty() || batch::system_of_job() == nullptr)
        return Family::none;
    const Family family = family_of_launcher(launcher.front());
    const bool is_tested =
        library.starts_with(family == Family::mpich ? "MPICH Version: 5.0." : "Open MPI v4.1.");
    return is_tested && family != Family::unknown ? family : Family::none;
}

std::string info_for_spawn(Family family, const std::string& node, std::int64_t ranks) {
    return family == Family::mpich
               ? fmt::format("hosts={}:{}", node, ranks)
               : fmt::format("host={0}:{1} add-host={0}:{1} map_by=slot:oversubscribe bind_to=none",
                             node, ranks);
}

} // namespace allot::mpi
