#pragma once

#include <string>

namespace allot::mpi {

/// Whether a program, looked up on the PATH, is linked to an MPI library. Forked copies of such a
/// program would each take themselves for the only rank.
bool is_mpi_program(const std::string& program);

} // namespace allot::mpi
