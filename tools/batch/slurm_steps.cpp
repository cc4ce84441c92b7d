#include "tools/batch/slurm_steps.hpp"

#include "matcher/text/hostlist.hpp"
#include "matcher/text/hostname.hpp"
#include "matcher/text/words.hpp"
#include "tools/batch/slurm.hpp"
#include "tools/host/process.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace allot::batch {
namespace {

bool is_tied_to_job(std::string_view entry) {
    constexpr std::array kept{"SLURM_CONF=", "SLURM_CONF_SERVER=", "SLURM_JWT="};
    constexpr std::array dropped{"SLURM_",  "SLURMD_", "SRUN_",     "SALLOC_",
                                 "SQUEUE_", "SINFO_",  "SCONTROL_", "SCANCEL_"};
    const auto starts = [entry](const char* start) { return entry.starts_with(start); };
    return std::ranges::any_of(dropped, starts) && std::ranges::none_of(kept, starts);
}

bool has_host(const std::vector<std::string>& nodes, const std::string& host) {
    return std::ranges::any_of(nodes, [&](auto& node) { return same_host(node, host); });
}

} // namespace

bool in_slurm_job() {
    return !host::variable("SLURM_JOB_ID").empty();
}

std::string slurm_job_on(const std::string& host) {
    if (has_host(expand_hostlist(host::variable("SLURM_JOB_NODELIST")), host))
        return host::variable("SLURM_JOB_ID");
    if (const std::string name = host::variable(further_jobs_variable); !name.empty())
        for (const SlurmJob& job :
             parse_jobs(Slurm().run({"squeue", "--noheader", "--me", "--all", "--states=RUNNING",
                                     squeue_format, "--name=" + name})))
            if (has_host(job.nodes, host))
                return job.id;
    throw std::runtime_error(fmt::format("{} is in none of this run's Slurm jobs", quote(host)));
}

process::Words srun_in(const std::string& job) {
    process::Words words{"env"};
    for (const std::string& entry : process::own_environment())
        if (is_tied_to_job(entry))
            words.push_back("--unset=" + entry.substr(0, entry.find('=')));
    // Slurm sets these anew on a node with GPUs, and would pass on this node's to one without.
    words.insert(words.end(), {"--unset=CUDA_VISIBLE_DEVICES", "--unset=ROCR_VISIBLE_DEVICES",
                               "--unset=ZE_AFFINITY_MASK", "--unset=GPU_DEVICE_ORDINAL"});
    words.insert(words.end(), {"srun", "--jobid=" + job, "--overlap", "--whole", "--mem=0",
                               "--cpu-bind=none", "--export=ALL"});
    return words;
}

process::Words environment_outside_job() {
    process::Words environment = process::own_environment();
    std::erase_if(environment, is_tied_to_job);
    return environment;
}

std::vector<std::pair<std::string, std::string>> mpirun_agent_variables() {
    const std::string agent = allot_program() + " agent";
    // A daemon that detached would end its job step, and Slurm would then kill it. No daemon
    // may start another or pass on its messages, since any may leave.
    return {{"OMPI_MCA_plm", "rsh"},
            {"OMPI_MCA_plm_rsh_agent", agent},
            {"OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
            {"OMPI_MCA_plm_rsh_num_concurrent", "100000"},
            {"OMPI_MCA_orte_leave_session_attached", "1"},
            {"OMPI_MCA_routed_radix", "10000"},
            {"PRTE_MCA_rml_base_radix", "10000"},
            {"PRTE_MCA_plm", "ssh"},
            {"PRTE_MCA_plm_ssh_agent", agent},
            {"PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
            {"PRTE_MCA_plm_ssh_num_concurrent", "100000"},
            {"PRTE_MCA_prte_leave_session_attached", "1"}};
}

std::string allot_program() {
    return std::filesystem::path(process::own_path()).replace_filename("allot");
}

} // namespace allot::batch
