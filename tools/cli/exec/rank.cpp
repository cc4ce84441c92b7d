// `allot rank` is what a launcher starts in place of each spawned rank's program. It puts the
// program on its slot, and ends as the program does, but only once all its descendants are gone.

#include "include/allot.h"
#include "tools/cli/exec/commands.hpp"
#include "tools/process/child.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/host_name.hpp"
#include "tools/process/signals.hpp"
#include "tools/process/supervisor.hpp"
#include "tools/process/wait.hpp"
#include "tools/ranks/check_in.hpp"
#include "tools/ranks/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

namespace allot::cli {
namespace {

using process::Descriptor;
using process::Exit;

/// As ranks::check_in, or none if the rank's daemon has no part in its step.
std::vector<Descriptor> check_in_with_daemon(const ranks::Assignment& own) {
    const std::string name = process::variable(ranks::check_in_variable);
    if (own.step == 0 || name.empty())
        return {};
    ranks::CheckIn rank{own.step, static_cast<std::int64_t>(own.id.rank),
                        static_cast<std::uint32_t>(own.rank_in_job)};
    process::variable("PMIX_NAMESPACE").copy(rank.nspace.data(), rank.nspace.size() - 1);
    std::vector<Descriptor> held = ranks::check_in(name, rank);
    if (held.empty())
        throw Failure(exit_failure, fmt::format("rank {} has lost its slot", own.id.rank));
    return held;
}

Exit run_task(process::Supervisor& supervisor, const process::Task& task, int daemon) {
    supervisor.start(task);
    if (process::wait_for_any(std::array{supervisor.descriptor(), daemon}) != 0U)
        supervisor.send({process::Order::Kind::kill}); // the daemon has died
    return supervisor.wait();
}

Exit become_rank() {
    ranks::Assignment own = ranks::assignment_in(process::own_environment());
    process::Task& task = own.task;
    process::unset_variable(task.environment, ranks::check_in_variable);
    process::unset_variable(task.environment, ALLOT_SPAWN_VARIABLE);
    // Open MPI counts its own slots, and would have a rank that has its cores to itself yield them.
    process::unset_variable(task.environment, "OMPI_MCA_mpi_oversubscribe");

    const std::vector<Descriptor> held = check_in_with_daemon(own);
    std::vector<int> numbers(held.size());
    std::ranges::transform(held, numbers.begin(), &Descriptor::get);
    const int daemon = numbers.empty() ? -1 : numbers[0];
    // Launchers signal a rank's whole process group, so the program hears them itself.
    process::block_all_signals();
    process::Supervisor supervisor{numbers};
    Exit exit = run_task(supervisor, task, daemon);
    // mpirun looks for a program in the working directory too.
    if (!exit.error.empty() && exit.code == process::no_such_program &&
        access(task.command[0].c_str(), X_OK) == 0) {
        task.command[0].insert(0, "./");
        exit = run_task(supervisor, task, daemon);
    }
    return exit;
}

int run_as_rank() {
    const Exit exit = become_rank();
    if (!exit.error.empty())
        throw Failure(exit.code, fmt::format("on {}: {}", process::short_host_name(), exit.error));
    if (exit.signal != 0)
        process::die_by(exit.signal);
    return exit.code;
}

} // namespace

Command rank_command() {
    return {.name = "rank",
            .summary = "Run one spawned rank on its slot; `allot wrap` has launchers run this",
            .run = run_as_rank};
}

} // namespace allot::cli
