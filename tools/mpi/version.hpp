#pragma once

#include <optional>
#include <string>

namespace allot::mpi {

/// What a launcher of Open MPI's says that it is.
struct LauncherVersion {
    bool is_prrte = false; ///< which has numbers of its own, unlike Open MPI 4's runtime
    std::string number;    ///< such as "4.1.4"
};

/// Runs it with --version. Nothing if it is another MPI's. Throws std::runtime_error if that fails.
std::optional<LauncherVersion> version_of(const std::string& launcher);

/// Whether allot can hide the loss of a daemon from this mpirun, as tools/compat does.
bool survives_lost_daemons(const std::string& launcher);

} // namespace allot::mpi
