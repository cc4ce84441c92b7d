// `allot rank` is what a launcher starts in place of each rank's program. It puts the program on
// its slot, and ends as the program does, but only once all its descendants are gone.

#include "include/allot.h"
#include "tools/cli/exec/commands.hpp"
#include "tools/host/process.hpp"
#include "tools/process/supervisor.hpp"
#include "tools/ranks/check_in.hpp"
#include "tools/ranks/table.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <algorithm>
#include <csignal>

namespace allot::cli {
namespace {

using process::Descriptor;
using process::Exit;

/// The seconds from SIGTERM to SIGKILL, under a launcher that never sends the latter.
using KillAfter = std::optional<std::int64_t>;

constexpr int no_such_program = 127;

/// As ranks::check_in, or none if the rank's daemon has no part in its step.
std::vector<Descriptor> check_in_with_daemon(const ranks::Assignment& own) {
    const std::string name = host::variable(ranks::check_in_variable);
    if (own.step == 0 || name.empty())
        return {};
    ranks::CheckIn rank{own.step, static_cast<std::int64_t>(own.id.rank),
                        static_cast<std::uint32_t>(own.rank_in_job)};
    host::variable("PMIX_NAMESPACE").copy(rank.nspace.data(), rank.nspace.size() - 1);
    std::vector<Descriptor> held = ranks::check_in(name, rank);
    if (held.empty())
        throw Failure(exit_failure, fmt::format("rank {} has lost its slot", own.id.rank));
    return held;
}

/// Launchers signal a rank's whole process group, so the program hears them itself.
void block_signals() {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, nullptr);
}

/// Becomes readable on SIGTERM, which must be blocked.
Descriptor watch_for_sigterm() {
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGTERM);
    return Descriptor{process::checked(signalfd(-1, &only, SFD_CLOEXEC), "signalfd")};
}

Exit run_task(process::Supervisor& supervisor, const process::Task& task, int daemon,
              KillAfter kill_after) {
    const Descriptor sigterm = kill_after ? watch_for_sigterm() : Descriptor{};
    supervisor.start(task);
    std::array<pollfd, 3> watched{
        {{supervisor.descriptor(), POLLIN}, {daemon, POLLIN}, {sigterm.get(), POLLIN}}};
    TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1));
    if (kill_after && watched[2].revents != 0)
        TEMP_FAILURE_RETRY(poll(watched.data(), 2, static_cast<int>(*kill_after * 1000)));
    if (watched[0].revents == 0) // the daemon has died, or the time is up
        supervisor.stop({});
    return supervisor.wait();
}

Exit run_rank(KillAfter kill_after) {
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
    block_signals();
    process::Supervisor supervisor{numbers};
    Exit exit = run_task(supervisor, task, daemon, kill_after);
    // mpirun looks for a program in the working directory too.
    if (!exit.error.empty() && exit.code == no_such_program &&
        access(task.command[0].c_str(), X_OK) == 0) {
        task.command[0].insert(0, "./");
        exit = run_task(supervisor, task, daemon, kill_after);
    }
    return exit;
}

/// So that the launcher reports what happened to the program.
void die_by(int signal) {
    prctl(PR_SET_DUMPABLE, 0); // the program's core file is the one that is wanted
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    std::signal(signal, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    raise(signal);
}

int run(KillAfter kill_after) {
    const Exit exit = run_rank(kill_after);
    if (!exit.error.empty())
        throw Failure(exit.code, fmt::format("on {}: {}", host::short_host_name(), exit.error));
    if (exit.signal != 0)
        die_by(exit.signal);
    return exit.code;
}

} // namespace

Command rank_command() {
    const auto kill_after = std::make_shared<KillAfter>();
    return {.name = "rank",
            .summary = "Run one rank on its slot; `allot exec` and spawns have launchers run this",
            .options = {{"--kill-after", "SECONDS", "Kill the program so long after SIGTERM",
                         kill_after.get()}},
            .run = [kill_after] { return run(*kill_after); }};
}

} // namespace allot::cli
