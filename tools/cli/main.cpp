#include "tools/cli/commands.hpp"
#include "tools/cli/exec/commands.hpp"
#include "tools/cli/job/commands.hpp"
#include "tools/cli/tasks/tasks.hpp"
#include "tools/client/credentials.hpp"

#include <algorithm>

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
                exec_command(),
                sweep_command(),
                history_command(),
                match_command(),
                replay_command(),
                show_command(),
                wrap_command(),
                doctor_command(),
                gather_command(),
                export_command(),
                devices_command(),
                alloc_command(),
                extend_command(),
                release_command(),
                reacquire_command(),
                cancel_command(),
                status_command(),
                why_command(),
                drain_command(),
                undrain_command(),
                set_command(),
                unset_command(),
                // Those that allot starts itself.
                relay_command(),
                rank_command(),
                tasks_command(),
                dispatch_command(),
                worker_command(),
                agent_command(),
                borrow_command(),
            },
    };
    const std::vector<std::string> words(argv, argv + argc);
    hide_secrets({argv, words.size()});
    std::vector<const char*> whole(words.size());
    std::ranges::transform(words, whole.begin(), &std::string::c_str);
    return run_command_line(allot, argc, whole.data());
}
