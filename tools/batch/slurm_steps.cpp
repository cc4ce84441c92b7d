#include "tools/batch/slurm_steps.hpp"

#include "tools/batch/slurm.hpp"
#include "tools/host/process.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

namespace allot::batch {

bool in_slurm_job() {
    return !host::variable("SLURM_JOB_ID").empty();
}

Words srun_in(const std::string& job) {
    return {"srun",    "--jobid=" + job,  "--overlap",   "--whole",
            "--mem=0", "--cpu-bind=none", "--export=ALL"};
}

Words srun_for_ranks(const Words& srun, const std::string& job, const Words& nodes) {
    Words words = srun_in(job);
    words[0] = srun[0];
    words.insert(words.end(),
                 {"--job-name=allot-mpi", "--kill-on-bad-exit", "--wait=0", "--input=none",
                  "--distribution=arbitrary", fmt::format("--ntasks={}", nodes.size()),
                  fmt::format("--nodelist={}", fmt::join(nodes, ","))});
    words.insert(words.end(), srun.begin() + 1, srun.end());
    return words;
}

/// As a rule salloc ends the job first, and Slurm kills this process during the pause.
void cancel_own_job(const std::string& first_job, bool was_silent) {
    using namespace std::chrono_literals;
    const Slurm slurm;
    for (auto pause = 2s;; pause = 20s) {
        std::this_thread::sleep_for(pause);
        try {
            if (const auto first = was_silent ? slurm.job(first_job) : std::nullopt;
                !first || first->state != "RUNNING")
                slurm.run({"scancel", host::variable("SLURM_JOB_ID")});
        } catch (const CommandError&) {
            continue;
        }
    }
}

std::string allot_program() {
    return std::filesystem::path(process::own_path()).replace_filename("allot");
}

} // namespace allot::batch
