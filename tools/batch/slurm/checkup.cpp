#include "tools/batch/slurm/checkup.hpp"

#include "matcher/text/duration.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm/salloc.hpp"
#include "tools/process/environment.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/core.h>

#include <algorithm>

namespace allot::batch::slurm {
namespace {

using enum Finding::Verdict;

Finding check_commands(const Commands& slurm) {
    Words missing{"srun", "squeue", "scontrol", "salloc", "scancel"};
    std::erase_if(missing, [](const std::string& name) {
        return !process::find_program(name, process::variable("PATH")).empty();
    });
    if (!missing.empty())
        return {"Slurm", fails, fmt::format("the PATH lacks {}", joined(missing, ", ")),
                "load the site's module for Slurm, in the batch script too"};
    try {
        slurm.jobs({"--me"});
        return {"Slurm", works,
                fmt::format("{} answers", trim(slurm.run({"squeue", "--version"})))};
    } catch (const CommandError& error) {
        return {"Slurm", fails, error.what(), "allot cannot start in a job until Slurm answers"};
    }
}

Finding check_confinement(const Site& site) {
    const std::string_view tasks = site.config().text("TaskPlugin");
    if (boost::contains(tasks, "cgroup"))
        return {"confinement", works, "cgroups keep each job to what it holds"};
    if (boost::contains(tasks, "affinity"))
        return {"confinement", works, "Slurm binds each job to its cores"};
    return {"confinement", limited, "Slurm keeps no job to its cores, so others may run on yours",
            "ask for whole nodes with --exclusive where timing matters"};
}

Finding check_partition(const Site& site, const Limits& limits, bool knows_nodes) {
    if (!knows_nodes)
        return {"partition", limited,
                "its nodes cannot be read, so --grow takes them to be like the job's own, and asks "
                "for whole ones"};
    const std::string_view name = site.partition().text("PartitionName");
    if (!limits.lends_parts)
        return {
            "partition", limited,
            fmt::format("{} gives only whole nodes, and those of one further job go back together",
                        name)};
    if (boost::contains(site.config().text("SchedulerParameters"), "disable_job_shrink"))
        return {"partition", limited,
                "jobs may not shrink, so the nodes of one further job go back together"};
    return {"partition", works,
            fmt::format("{} shares nodes, so --grow asks for only the cores that it needs", name)};
}

Finding check_limits(const Limits& limits) {
    const std::string words = joined(limits.words, ", ");
    if (limits.lends_nothing())
        return {"limits", limited, "--grow can get no node: " + words,
                "ask for all the nodes in the first job, or name another QOS with "
                "--parent-option=--qos=NAME"};
    const std::string longest =
        limits.max_seconds < Limits::any
            ? "; a further job lasts at most " + format_duration(double(limits.max_seconds))
            : "";
    return {"limits", works,
            (words.empty() ? "none is stated on jobs or nodes" : "--grow keeps to " + words) +
                longest};
}

/// Slurm's filters and limits judge the job, but none is made.
Finding check_submission(const Commands& slurm, Words sbatch) {
    sbatch.insert(sbatch.end(), {"--test-only", "--wrap=true"});
    try {
        slurm.run(sbatch);
        return {"further jobs", works, "Slurm would accept one"};
    } catch (const CommandError& error) {
        return {"further jobs", limited, error.what(),
                "give what the site asks for in the first job, or with --parent-option"};
    }
}

Finding check_pmix(const Commands& slurm) {
    if (boost::contains(slurm.run({"srun", "--mpi=list"}), "pmix"))
        return {"srun", works, "it has --mpi=pmix, which `allot wrap -- srun` needs"};
    return {"srun", limited, "it has no --mpi=pmix", "under `allot wrap`, use mpirun"};
}

Finding check_in_a_job(const Commands& slurm, Words srun) {
    srun.front() = "salloc";
    // srun -n1 puts it on a compute node, where a batch script would run.
    srun.insert(srun.end(), {"--job-name=allot-doctor", "--quiet", "srun", "--overlap", "--nodes=1",
                             "--ntasks=1", allot_program(), "doctor", "--only-job"});
    try {
        return {"job", works, std::string(trim(slurm.run(srun)))};
    } catch (const CommandError& error) {
        return {"job", fails, error.what(), "run `allot doctor` in a job for the whole report"};
    }
}

} // namespace

Findings check_up(bool may_submit) {
    const Commands slurm;
    Findings findings{check_commands(slurm)};
    if (findings.front().verdict == fails)
        return findings;
    const bool is_in_job = !own_job().empty();
    const JobTemplate further(slurm,
                              is_in_job ? slurm.running(own_job()) : std::vector<JobRecord>{}, {});
    JobOwner submitter = further.submitter();
    if (!is_in_job)
        submitter.jobs = submitter.nodes = submitter.cpus = 1; // the least that a first job takes
    const Site site(slurm, submitter);
    const std::vector<NodeRecord> nodes =
        site.partition().empty() ? std::vector<NodeRecord>{}
                                 : slurm.nodes(nodes_in(site.partition().text("Nodes")));
    const Limits limits = site.limits(nodes.empty() ? 1 : nodes.front().cpus);
    const auto job_of = [&](std::int64_t count) {
        Words command = further.options({fmt::format("--nodes={}", count)}, 2);
        command.insert(command.begin(), "sbatch");
        return command;
    };
    findings.insert(findings.end(),
                    {check_confinement(site), check_partition(site, limits, !nodes.empty()),
                     check_limits(limits), check_submission(slurm, job_of(limits.min_nodes)),
                     check_pmix(slurm)});
    if (may_submit && !is_in_job)
        findings.push_back(check_in_a_job(
            slurm,
            job_of(std::max(limits.min_nodes,
                            std::min<std::int64_t>(
                                {2, limits.max_nodes, nodes.empty() ? 2 : std::ssize(nodes)})))));
    return findings;
}

} // namespace allot::batch::slurm
