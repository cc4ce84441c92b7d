#pragma once

#include "tools/ranks/rank.hpp"

namespace allot::cli {

/// What a job step runs, and where.
struct StepSpec {
    std::string allocation; ///< the bare number
    std::vector<ranks::Rank> ranks;
    process::Words environment;
    std::string directory;    ///< by default the caller's
    process::Streams streams; ///< needed only until the step has started
    /// Otherwise only rank 0 gets standard input. It must then be a file, not a pipe.
    bool input_to_all = false;
    /// "fork", or mpirun, prterun, prun, srun or flux with any options of the user's. If empty,
    /// ranks on this host are forked, and the launcher for others is chosen by the environment.
    process::Words launcher;
    bool is_mpi = false; ///< then the ranks need a launcher on this host too
};

/// Throws InputError if `launcher` is no value for StepSpec::launcher.
void check_launcher(const process::Words& launcher);

bool is_forked(const StepSpec& spec);

/// "n0,n0,n1", as launchers take it.
std::string node_of_each_rank(const StepSpec& spec);

struct LauncherRun {
    process::Task task; ///< which starts `allot rank` on each slot
    process::Words rank_options;
    /// Set for a launcher that does not pass SIGTERM on. It blocks, and says whether it has sent
    /// it.
    std::function<bool()> terminate_ranks;
};

/// Throws InputError.
LauncherRun launcher_run(const StepSpec& spec);

} // namespace allot::cli
