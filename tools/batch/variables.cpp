#include "tools/batch/variables.hpp"

#include "matcher/text/words.hpp"
#include "tools/batch/slurm_steps.hpp"
#include "tools/host/install.hpp"
#include "tools/host/process.hpp"
#include "tools/ranks/rank.hpp"

#include <boost/algorithm/string/erase.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>

namespace allot::batch {
namespace {

using process::set_variable;
using process::Words;
using Prefixes = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view entry, Prefixes prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return entry.starts_with(prefix); });
}

bool describes_a_slurm_step(std::string_view entry) {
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

bool describes_an_mpi_rank(std::string_view entry) {
    if (entry.starts_with("PMIX_"))
        return !starts_with_any(entry, {"PMIX_MCA_", "PMIX_SERVER_URI=", "PMIX_INSTALL_PREFIX=",
                                        "PMIX_PREFIX=", "PMIX_HOME="});
    return starts_with_any(
        entry,
        {"PMI_", "OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE=", "OMPI_APP_CTX_",
         "OMPI_NUM_APP_CTX=", "OMPI_FIRST_RANKS=", "OMPI_MCA_ess",
         "OMPI_MCA_pmix=", "OMPI_MCA_orte_launch=", "OMPI_MCA_orte_ess_",
         "OMPI_MCA_orte_hnp_uri=", "OMPI_MCA_orte_local_daemon_uri=", "OMPI_MCA_orte_num_nodes=",
         "OMPI_MCA_orte_bound_at_launch=", "OMPI_MCA_orte_jobfam_session_dir=",
         "OMPI_MCA_orte_top_session_dir=", "OMPI_MCA_orte_tmpdir_base=", "PRTE_LAUNCHED="});
}

/// In hexadecimal, of any length.
std::string mask_of(const IdSet& cpus) {
    std::string digits(static_cast<std::size_t>(cpus.ranges().back().last / 4 + 1), 0);
    for (const auto [first, last] : cpus.ranges())
        for (std::int64_t cpu = first; cpu <= last; ++cpu)
            digits.rbegin()[cpu / 4] |= static_cast<char>(1 << cpu % 4);
    std::ranges::transform(digits, digits.begin(),
                           [](unsigned char value) { return "0123456789abcdef"[value]; });
    return "0x" + digits;
}

/// The start of a PATH on which slurm_in_task.sh comes first.
const std::string& intercepting_path() {
    static const std::string folder =
        std::filesystem::path{host::installed_library("in-task/srun")}.parent_path();
    static const std::string start = folder + ':';
    return start;
}

void remove_outer_task(Words& environment) {
    const std::optional<std::string> names =
        process::find_variable(environment, task_variables_variable);
    if (!names)
        return;
    for (std::string_view rest = *names; !rest.empty();)
        process::unset_variable(environment, take_word(rest));
    process::unset_variable(environment, task_variables_variable);
    if (auto path = process::find_variable(environment, "PATH"))
        set_variable(environment, "PATH", boost::erase_all_copy(*path, intercepting_path()));
}

} // namespace

bool is_a_launchers(std::string_view entry) {
    return starts_with_any(
        entry, {"PMIX_", "PMI_", "OMPI_", "ORTE_", "PRTE_", "SLURM_", "SRUN_", "FLUX_", "PBS_"});
}

bool describes_the_node(std::string_view entry) {
    return entry.starts_with("FLUX_URI=") ||
           !(is_a_launchers(entry) ||
             starts_with_any(entry, {"ALLOT_", "PWD=", "OLDPWD=", "SHLVL=", "_="}));
}

void remove_outer_ranks(Words& environment) {
    remove_outer_task(environment);
    std::erase_if(environment, [](const std::string& entry) {
        return describes_a_slurm_step(entry) || describes_an_mpi_rank(entry) ||
               starts_with_any(entry, {"SRUN_CPUS_PER_TASK=", "FLUX_TASK_",
                                       "FLUX_JOB_SIZE=", "FLUX_JOB_NNODES=", "FLUX_PMI_",
                                       "PBS_NODEFILE=", "PBS_NODENUM=", "PBS_TASKNUM=",
                                       "PBS_VNODENUM=", "PBS_NP=", "NCPUS="});
    });
}

Words outside_job(Words environment) {
    // Slurm sets the GPU variables anew on a node with GPUs, and would pass these to one without.
    std::erase_if(environment, [](const std::string& entry) {
        return starts_with_any(entry, {"SLURM_", "SLURMD_", "SRUN_", "SALLOC_", "SQUEUE_", "SINFO_",
                                       "SCONTROL_", "SCANCEL_",
                                       "CUDA_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=",
                                       "ZE_AFFINITY_MASK=", "GPU_DEVICE_ORDINAL="}) &&
               !starts_with_any(entry, {"SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT="});
    });
    return environment;
}

void confine_mpirun(std::int64_t cpu_count, Words& variables) {
    const std::string count = std::to_string(cpu_count);
    // Unbound, Open MPI's ranks inherit the CPUs. It would bind them to the node's first cores.
    const std::initializer_list<std::pair<const char*, std::string_view>> for_mpirun{
        {"OMPI_MCA_ras", "^slurm,tm"},
        {"OMPI_MCA_plm", "^slurm,tm"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_orte_set_default_slots", count},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"PRTE_MCA_ras", "^slurm,pbs"},
        {"PRTE_MCA_plm", "^slurm,tm"},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        {"PRTE_MCA_prte_set_default_slots", count},
        {"PRTE_MCA_rmaps_default_mapping_policy", "slot:oversubscribe"}};
    for (const auto& [name, value] : for_mpirun)
        set_variable(variables, name, value);
}

void confine_srun(const IdSet& cpus, std::int64_t cpu_count, Words& variables) {
    if (!in_slurm_job())
        return;
    set_variable(variables, "SLURM_CPUS_PER_TASK", std::to_string(cpu_count));
    set_variable(
        variables, "ALLOT_SRUN_OPTIONS",
        fmt::format(
            "--jobid={} --nodelist={} --nodes=1 --overlap --whole --mem=0 --cpu-bind=mask_cpu:{}",
            host::variable("SLURM_JOB_ID"), ranks::name_of_this_host(), mask_of(cpus)));
}

void intercept_slurm(Words& environment) {
    static std::map<std::string, bool> has_slurm;
    const std::string path = process::find_variable(environment, "PATH").value_or("");
    const auto [known, is_new] = has_slurm.try_emplace(path);
    if (is_new)
        known->second = !process::find_program("sbatch", path).empty();
    if (known->second)
        set_variable(environment, "PATH", intercepting_path() + path);
}

void forbid_singletons(Words& environment) {
    // Open MPI 4 and MPICH print the value in their complaint. PMIx rejects a name with no rank.
    const std::string advice = "allot-needs-a-launcher-named-for-this-MPI-program";
    set_variable(environment, "OMPI_MCA_ess_singleton_server", "file:/" + advice);
    set_variable(environment, "PMI_PORT", advice);
    set_variable(environment, "PMIX_NAMESPACE", advice);
}

} // namespace allot::batch
