#pragma once

#include "tools/mpi/family.hpp"

// Where MPI_Comm_spawn can be trusted to add nodes to a running program, and how it is told which.

namespace allot::mpi {

/// The family whose way to spawn works for a program under this launcher, or else `none`.
/// `library` is what MPI_Get_library_version says in the program.
Family family_that_spawns(std::string_view library, const process::Words& launcher);

/// The MPI_Info of an unbound spawn of so many ranks on a node: "key=value key=value".
std::string info_for_spawn(Family family, const std::string& node, std::int64_t ranks);

} // namespace allot::mpi
