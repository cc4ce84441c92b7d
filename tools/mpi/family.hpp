#pragma once

#include "tools/wire/messages.hpp"

#include <cstdint>

// Which MPI a program or a launcher belongs to. Each is looked up on this process's PATH.

namespace allot::mpi {

/// MPICH stands for all that share its binary interface, such as Intel MPI and MVAPICH.
enum class Family : std::uint8_t { none, open_mpi, mpich, unknown };

/// By the libraries that it is linked to. Forked copies of an MPI program would each take
/// themselves for the only rank.
Family family_of_program(const std::string& program);

/// Whether allot_mpi.h is compiled into it.
bool is_malleable(const std::string& program);

/// `none` for a launcher that serves any MPI, such as a batch system's.
Family family_of_launcher(const std::string& launcher);

/// As `family_of_launcher`, for a program that may be no launcher at all.
bool is_hydra(const std::string& program);

/// Settles the task's launcher, which until now is the user's choice: nothing, "fork", or a
/// launcher with any options. Throws InputError if that is none, or is another MPI's than the
/// program's.
void choose_launcher(wire::Submit& task, Family program);

} // namespace allot::mpi
