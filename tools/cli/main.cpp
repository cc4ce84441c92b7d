#include "tools/cli/commands.hpp"

int main(int argc, char** argv) {
    using namespace allot::cli;
    const Command allot{
        .name = "allot",
        .summary = "Allocate cores, GPUs, memory and storage to PMIx programs",
        .examples = {"allot run -- ./my-pmix-program", "allot wrap -- mpirun -n 2 ./my-mpi-program",
                     "allot match --cluster cluster.yaml job.yaml", "allot COMMAND --help"},
        .subcommands =
            {
                // One to a line, in the order of --help.
                run_command(),
                match_command(),
                show_command(),
                wrap_command(),
                gather_command(),
                export_command(),
                devices_command(),
                relay_command(),
                alloc_command(),
                extend_command(),
                release_command(),
                reacquire_command(),
                cancel_command(),
                status_command(),
                why_command(),
                drain_command(),
                undrain_command(),
            },
    };
    return run_command_line(allot, argc, argv);
}
