#include "tools/batch/variables.hpp"

#include "matcher/text/words.hpp"
#include "tools/batch/system.hpp"

#include <algorithm>

namespace allot::batch {
namespace {

using process::set_variable;

bool describes_an_mpi_rank(std::string_view entry) {
    if (entry.starts_with("PMIX_"))
        return !starts_with_any(entry, {"PMIX_MCA_", "PMIX_SERVER_URI=", "PMIX_INSTALL_PREFIX=",
                                        "PMIX_PREFIX=", "PMIX_HOME="});
    return starts_with_any(
        entry,
        {"PMI_", "MPIR_PARAM_PMI_VERSION=", "OMPI_COMM_WORLD_", "OMPI_UNIVERSE_SIZE=",
         "OMPI_APP_CTX_", "OMPI_NUM_APP_CTX=", "OMPI_FIRST_RANKS=", "OMPI_MCA_ess",
         "OMPI_MCA_pmix=", "OMPI_MCA_orte_launch=", "OMPI_MCA_orte_ess_",
         "OMPI_MCA_orte_hnp_uri=", "OMPI_MCA_orte_local_daemon_uri=", "OMPI_MCA_orte_num_nodes=",
         "OMPI_MCA_orte_bound_at_launch=", "OMPI_MCA_orte_jobfam_session_dir=",
         "OMPI_MCA_orte_top_session_dir=", "OMPI_MCA_orte_tmpdir_base=", "PRTE_LAUNCHED="});
}

void remove_outer_task(Words& environment) {
    const std::optional<std::string> names =
        process::find_variable(environment, task_variables_variable);
    if (!names)
        return;
    for (std::string_view rest = *names; !rest.empty();)
        process::unset_variable(environment, take_word(rest));
    process::unset_variable(environment, task_variables_variable);
    for (const System* system : all_systems())
        system->intercept_commands(environment, false);
}

} // namespace

bool starts_with_any(std::string_view entry, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](auto prefix) { return entry.starts_with(prefix); });
}

bool is_a_launchers(std::string_view entry) {
    return starts_with_any(entry, {"PMIX_", "PMI_", "OMPI_", "ORTE_", "PRTE_"}) ||
           std::ranges::any_of(all_systems(),
                               [&](auto* one) { return one->is_own_variable(entry); });
}

bool describes_the_node(std::string_view entry) {
    return entry.starts_with("FLUX_URI=") ||
           !(is_a_launchers(entry) ||
             starts_with_any(entry, {"ALLOT_", "PWD=", "OLDPWD=", "SHLVL=", "_="}));
}

void remove_outer_ranks(Words& environment) {
    remove_outer_task(environment);
    std::erase_if(environment, [](const std::string& entry) {
        return describes_an_mpi_rank(entry) || std::ranges::any_of(all_systems(), [&](auto* one) {
                   return one->describes_ranks(entry);
               });
    });
}

void confine_launchers(const IdSet& cpus, std::int64_t cpu_count, Words& variables) {
    const std::string count = std::to_string(cpu_count);
    // Unbound, Open MPI's ranks inherit the CPUs. It would bind them to the node's first cores.
    const std::initializer_list<std::pair<const char*, std::string_view>> for_mpirun{
        {"OMPI_MCA_ras", mpirun_4_outside_job},
        {"OMPI_MCA_plm", mpirun_4_outside_job},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"OMPI_MCA_orte_set_default_slots", count},
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"PRTE_MCA_ras", mpirun_5_outside_job},
        {"PRTE_MCA_plm", mpirun_4_outside_job},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
        {"PRTE_MCA_prte_set_default_slots", count},
        {"PRTE_MCA_rmaps_default_mapping_policy", "slot:oversubscribe"}};
    for (const auto& [name, value] : for_mpirun)
        set_variable(variables, name, value);
    for (const System* system : all_systems())
        system->confine_launcher(cpus, cpu_count, variables);
}

void intercept_commands(Words& environment) {
    for (const System* system : all_systems())
        system->intercept_commands(environment, true);
}

void forbid_singletons(Words& environment) {
    // Open MPI 4 and MPICH print the value in their complaint. PMIx rejects a name with no rank.
    const std::string advice = "allot-needs-a-launcher-named-for-this-MPI-program";
    set_variable(environment, "OMPI_MCA_ess_singleton_server", "file:/" + advice);
    set_variable(environment, "PMI_PORT", advice);
    set_variable(environment, "PMIX_NAMESPACE", advice);
}

} // namespace allot::batch
