#include "tools/batch/slurm/system.hpp"

#include "matcher/text/hostlist.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/checkup.hpp"
#include "tools/batch/slurm/discovery.hpp"
#include "tools/batch/slurm/parent.hpp"
#include "tools/batch/slurm/steps.hpp"
#include "tools/batch/variables.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/install.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <fmt/core.h>

#include <filesystem>

namespace allot::batch::slurm {
namespace {

using process::set_variable;

bool describes_a_step(std::string_view entry) {
    constexpr std::string_view slurm = "SLURM_";
    return entry.starts_with(slurm) &&
           starts_with_any(entry.substr(slurm.size()), {"PROCID=",
                                                        "LOCALID=",
                                                        "NODEID=",
                                                        "GTIDS=",
                                                        "TASK_PID=",
                                                        "STEP",
                                                        "NTASKS",
                                                        "NPROCS=",
                                                        "NNODES=",
                                                        "TASKS_PER_NODE",
                                                        "NODELIST=",
                                                        "NODE_ALIASES=",
                                                        "JOB_NODELIST",
                                                        "JOB_NUM_NODES",
                                                        "JOB_CPUS_PER_NODE",
                                                        "JOB_GPUS=",
                                                        "CPUS_",
                                                        "CPU_BIND",
                                                        "MEM_BIND",
                                                        "MEM_PER_",
                                                        "GPUS",
                                                        "TRES_",
                                                        "THREADS_PER_CORE=",
                                                        "DISTRIBUTION=",
                                                        "HOSTFILE=",
                                                        "TOPOLOGY_",
                                                        "SRUN_COMM_",
                                                        "LAUNCH_NODE_",
                                                        "PMIX",
                                                        "PMI2_",
                                                        "HET_SIZE="});
}

/// The start of a PATH on which in_task.sh comes first.
const std::string& intercepting_path() {
    static const std::string folder =
        std::filesystem::path{process::installed_library("in-task/srun")}.parent_path();
    static const std::string start = folder + ':';
    return start;
}

/// Copies that srun has started side by side must not each hand out the whole job.
bool is_one_of_several_tasks() {
    return to_integer(process::variable("SLURM_STEP_NUM_TASKS")) > 1;
}

/// A list for --export, with `names` in it.
std::string exporting(const std::string& list, const Words& names) {
    const std::string first = lower_case(list.substr(0, list.find(',')));
    if (first == "all")
        return list;
    return fmt::format("{}{}", first == "none" || first == "nil" ? "" : list + ',',
                       joined(names, ","));
}

/// Since Slurm 26.05, an srun with no count of tasks waits for the workers' step to end. As an
/// external launcher's, that step would not be in its way, but would die with any node.
bool waits_for_workers_step(const LauncherLine& srun) {
    // Only srun knows which of its options take a value, so its program is the first that exists.
    const std::string path = process::find_variable(srun.environment, "PATH").value_or("");
    const auto program =
        std::find_if(srun.command.begin() + 1, srun.command.end(),
                     [&](auto& word) { return !process::find_program(word, path).empty(); });
    const bool counts_tasks = std::any_of(srun.command.begin(), program, [](auto& word) {
        return word.starts_with("-n") || word == "--ntasks" || word.starts_with("--ntasks=");
    });
    if (counts_tasks || process::find_variable(srun.environment, "SLURM_NTASKS"))
        return false;
    const std::string version = Commands().run({srun.command.front(), "--version"});
    std::string_view rest = version;
    take_word(rest);
    return to_integer(take_until(rest, '.')) >= 26;
}

class Slurm final : public System {
public:
    constexpr Slurm() : System({"Slurm", "Slurm job", "SLURM_JOB_ID", "sbatch", "srun"}) {}

    Words job_ids() const override {
        const std::string array = process::variable("SLURM_ARRAY_JOB_ID");
        return array.empty()
                   ? Words{own_job()}
                   : Words{own_job(), array + '_' + process::variable("SLURM_ARRAY_TASK_ID")};
    }

    BatchJob discover(Workers& workers, const WorkerOwner& owner) const override {
        const Commands slurm;
        const std::vector<JobRecord> components = slurm.running(own_job());
        if (is_one_of_several_tasks())
            return {{report_this_node().topology}, end_of(components)};
        return start_in(components, slurm, workers, owner, {}, nullptr);
    }

    JobState look_at_job(const Interrupt& interrupt) const override {
        const std::vector<JobRecord> components = Commands(&interrupt).running(own_job());
        JobState state{end_of(components), Nodes{}};
        for (const JobRecord& component : components)
            state.nodes->insert(component.nodes.begin(), component.nodes.end());
        return state;
    }

    std::unique_ptr<ParentScheduler> parent(Workers& workers, const Words& options,
                                            const BatchJob* job) const override {
        return std::make_unique<SlurmParent>(
            workers, options, job != nullptr ? job->nodes : std::span<const HostTopology>());
    }

    Findings examine(bool may_submit) const override { return check_up(may_submit); }

    std::vector<WorkerLaunch> launch_workers(const Words& nodes) const override {
        return steps_for_workers(nodes);
    }

    Words worker_options() const override { return {wait_for_slurm_to_kill}; }

    Words reach_of_launcher() const override {
        return expand_hostlist(process::variable("SLURM_JOB_NODELIST"));
    }

    /// It is part of slurmstepd.
    bool hides_pmix_server() const override { return true; }

    LauncherLine launch_ranks(LauncherLine line, const Words& nodes) const override {
        return {step_for_ranks(line.command, nodes), outside_job(std::move(line.environment))};
    }

    std::optional<WorkerLaunch> launch_survey(const Words& launcher) const override {
        Words command = launcher;
        command.insert(command.end(), {"--ntasks-per-node=1", "--cpu-bind=none", "--mpi=none",
                                       "--export=ALL", process::own_path(), "worker"});
        Words environment = process::own_environment();
        process::unset_variable(environment, "SLURM_NTASKS");
        process::unset_variable(environment, "SLURM_NPROCS");
        return WorkerLaunch{{}, std::move(command), std::move(environment)};
    }

    /// A job's --export=NONE reaches srun as a variable.
    void pass_to_ranks(LauncherLine& line, const Words& names) const override {
        for (const char* variable : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"})
            if (const auto list = process::find_variable(line.environment, variable))
                set_variable(line.environment, variable, exporting(*list, names));
        if (waits_for_workers_step(line))
            line.command.insert(line.command.begin() + 1, "--overlap");
        constexpr std::string_view option = "--export=";
        for (auto word = line.command.begin() + 1; word != line.command.end(); ++word)
            if (word->starts_with(option))
                *word = std::string(option) + exporting(word->substr(option.size()), names);
            else if (word[-1] == "--export")
                *word = exporting(*word, names);
    }

    bool is_own_variable(std::string_view entry) const override {
        return starts_with_any(entry, {"SLURM_", "SRUN_"});
    }

    bool describes_ranks(std::string_view entry) const override {
        return describes_a_step(entry) || entry.starts_with("SRUN_CPUS_PER_TASK=");
    }

    void complete_report(NodeReport& report) const override { slurm::complete_report(report); }

    void confine_launcher(const IdSet& cpus, std::int64_t cpu_count,
                          Words& variables) const override {
        if (own_job().empty())
            return;
        set_variable(variables, "SLURM_CPUS_PER_TASK", std::to_string(cpu_count));
        set_variable(variables, "ALLOT_SRUN_OPTIONS", options_for_own_steps(cpus));
    }

    void intercept_commands(Words& environment, bool intercepts) const override {
        const std::optional<std::string> path = process::find_variable(environment, "PATH");
        if (!path)
            return;
        if (!intercepts)
            return set_variable(environment, "PATH",
                                boost::erase_all_copy(*path, intercepting_path()));
        static std::map<std::string, bool> has_slurm;
        const auto [known, is_new] = has_slurm.try_emplace(*path);
        if (is_new)
            known->second = !process::find_program("sbatch", *path).empty();
        if (known->second)
            set_variable(environment, "PATH", intercepting_path() + *path);
    }

    void end_own_job(const std::string& unless_running) const override {
        const Commands slurm;
        try {
            if (const auto job = unless_running.empty() ? std::nullopt : slurm.job(unless_running);
                !job || job->state != "RUNNING")
                slurm.run({"scancel", own_job()});
        } catch (const CommandError&) {
            return; // the job's time limit remains
        }
    }
};

} // namespace

const System& system() {
    static constexpr Slurm slurm;
    return slurm;
}

} // namespace allot::batch::slurm
