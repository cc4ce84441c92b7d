#pragma once

#include "tools/mpi/family.hpp"

// Where MPI_Comm_spawn can be trusted to add nodes to a running program, and how it is told which.

namespace allot::mpi {

/// The family whose way to spawn works for a program under this launcher, or else `none`.
/// `library` is what MPI_Get_library_version says in the program, which started with `ranks`.
Family family_that_spawns(std::string_view library, const process::Words& launcher,
                          std::int64_t ranks);

/// For MPI_Comm_spawn_multiple to start a rank on each of `nodes`: for each command, its number of
/// ranks and then its info, as "2 KEY=VALUE KEY=VALUE".
process::Words commands_for_spawn(Family family, const process::Words& nodes);

} // namespace allot::mpi
