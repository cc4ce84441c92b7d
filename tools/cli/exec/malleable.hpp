#pragma once

#include "tools/cli/exec/resizer.hpp"

namespace allot::cli {

struct MalleableOptions {
    std::string state_folder = ".";
    bool never_spawns = false;
};

/// For a program that uses allot_mpi. include/allot_mpi/channel.h says what the two tell each
/// other. Throws InputError.
ResizeMethod::Maker malleable_program(MalleableOptions options);

} // namespace allot::cli
