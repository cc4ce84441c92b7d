#include "tools/batch/variables.hpp"

#include <algorithm>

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
std::string mask_of(const std::vector<std::int64_t>& cpus) {
    std::string digits(static_cast<std::size_t>(std::ranges::max(cpus) / 4 + 1), 0);
    for (const std::int64_t cpu : cpus)
        digits.rbegin()[cpu / 4] |= static_cast<char>(1 << cpu % 4);
    std::ranges::transform(digits, digits.begin(),
                           [](char value) { return "0123456789abcdef"[static_cast<int>(value)]; });
    return "0x" + digits;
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

void confine_launchers(const RankPlace& place, Words& environment) {
    const std::string count = std::to_string(place.cpu_count);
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
        set_variable(environment, name, value);
    if (!process::find_variable(environment, "SLURM_JOB_ID"))
        return;
    set_variable(environment, "SLURM_CPUS_PER_TASK", count);
    set_variable(environment, "SLURM_HOSTFILE", place.host_file);
    set_variable(environment, "SLURM_CPU_BIND", "mask_cpu:" + mask_of(place.cpus));
    set_variable(environment, "SLURM_OVERLAP", "1");
    set_variable(environment, "SLURM_WHOLE", "1");
}

void forbid_singletons(Words& environment) {
    // Open MPI 4 and MPICH print the value in their complaint. PMIx rejects a name with no rank.
    const std::string advice = "allot-needs-a-launcher-named-for-this-MPI-program";
    set_variable(environment, "OMPI_MCA_ess_singleton_server", "file:/" + advice);
    set_variable(environment, "PMI_PORT", advice);
    set_variable(environment, "PMIX_NAMESPACE", advice);
}

} // namespace allot::batch
