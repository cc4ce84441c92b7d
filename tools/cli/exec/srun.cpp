#include "tools/cli/exec/srun.hpp"

#include "matcher/text/error.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm.hpp"
#include "tools/batch/slurm_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <set>

namespace allot::cli {
namespace {

/// On SIGTERM, srun sends its tasks SIGKILL. Only scancel can send them SIGTERM.
bool terminate_step(const std::string& job, const std::string& name) try {
    const batch::Slurm slurm;
    const std::string steps =
        slurm.run({"squeue", "--noheader", "--steps", "--jobs=" + job, "--format=%i %j"});
    for (std::string_view line : split(steps, '\n')) {
        const std::string step{take_word(line)};
        if (line == name) {
            slurm.run({"scancel", "--signal=TERM", step});
            return true;
        }
    }
    return false;
} catch (const std::runtime_error&) {
    return false;
}

std::string new_step_name() {
    static std::atomic<int> count = 0;
    return fmt::format("allot-{}-{}", getpid(), ++count);
}

} // namespace

std::optional<std::string> slurm_job_of(const StepSpec& spec) {
    if (!batch::in_slurm_job())
        return std::nullopt;
    std::set<std::string> nodes;
    std::set<std::string> jobs;
    for (const ranks::Rank& rank : spec.ranks)
        if (nodes.insert(rank.node).second)
            jobs.insert(batch::slurm_job_on(rank.node));
    return jobs.size() == 1 ? std::optional{*jobs.begin()} : std::nullopt;
}

void prepare_srun(const StepSpec& spec, LauncherRun& run) {
    const std::optional<std::string> job = slurm_job_of(spec);
    if (!job)
        throw InputError("srun can start the ranks only if one Slurm job holds all their nodes");
    const std::string name = new_step_name();
    process::Words& users = run.task.command;
    process::Words words = batch::srun_in(*job);
    *std::ranges::find(words, "srun") = users[0];
    words.insert(words.end(),
                 {"--job-name=" + name, "--kill-on-bad-exit", "--disable-status",
                  "--distribution=arbitrary", fmt::format("--ntasks={}", spec.ranks.size()),
                  "--nodelist=" + node_of_each_rank(spec),
                  spec.input_to_all ? "--input=all" : "--input=0"});
    words.insert(words.end(), users.begin() + 1, users.end());
    users = std::move(words);
    run.terminate_ranks = [job = *job, name] { return terminate_step(job, name); };
}

void add_slurm_agent(process::Words& environment) {
    for (const auto& [name, value] : batch::mpirun_agent_variables())
        process::set_variable(environment, name, value);
    for (const char* name : {"OMPI_MCA_ras", "PRTE_MCA_ras"})
        process::set_variable(environment, name, "^slurm");
}

} // namespace allot::cli
