#include "tools/worker/rank_environment.hpp"

#include "matcher/text/words.hpp"
#include "tools/batch/variables.hpp"
#include "tools/ranks/rank.hpp"
#include "tools/wire/contact.hpp"

#include <fmt/core.h>

namespace allot::worker {
namespace {

using process::assign;
using process::find_variable;
using process::set_variable;
using process::unset_variable;
using process::Words;

/// Holds the number of threads if allot chose it, so that a task's own tasks choose anew.
constexpr const char* chosen_threads_variable = "ALLOT_THREADS";

std::string_view name_in(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

void fit_openmp_to(std::int64_t cpus, Words& environment) {
    const auto threads = find_variable(environment, "OMP_NUM_THREADS");
    const bool is_the_users =
        threads && threads != find_variable(environment, chosen_threads_variable);
    const std::int64_t outermost =
        is_the_users ? to_integer(threads->substr(0, threads->find(','))).value_or(0) : 0;
    if (outermost < 1 || outermost > cpus)
        for (const char* name : {"OMP_NUM_THREADS", chosen_threads_variable})
            set_variable(environment, name, std::to_string(cpus));
    std::erase_if(environment, [](std::string_view entry) {
        const std::string_view name = take_until(entry, '=');
        return name == "GOMP_CPU_AFFINITY" ||
               (name == "KMP_AFFINITY" && entry.find("proclist") != std::string_view::npos) ||
               (name == "OMP_PLACES" && entry.find_first_of("{0123456789") < entry.find('('));
    });
}

} // namespace

Words RankEnvironment::of(const wire::StartRanks& start, const wire::RankSlot& slot) const {
    const wire::RankProgram& program = start.programs.at(slot.program);
    Words environment = start.inherited.environment;
    for (const std::string& name : start.node_variables) {
        unset_variable(environment, name);
        if (const auto value = find_variable(own_, name))
            environment.push_back(name + "=" + *value);
    }
    set_variable(environment, "PWD", program.directory);
    if (!slot.cpuset.empty())
        describe_slot(start, slot, environment);
    for (const std::string& entry : program.variables)
        assign(environment, entry);
    return environment;
}

void RankEnvironment::describe_slot(const wire::StartRanks& start, const wire::RankSlot& slot,
                                    Words& environment) const {
    Words variables = ranks::variables_for({start.allocation, static_cast<std::size_t>(slot.rank),
                                            static_cast<std::size_t>(start.size)},
                                           slot.label, slot.gpu_variables);
    if (start.size > 1)
        batch::forbid_singletons(variables);
    if (has_launcher_)
        add_launchers_variables(environment, variables);
    else
        batch::confine_launchers(IdSet::parse(slot.cpuset), slot.cpu_count, variables);
    std::string names;
    for (const std::string& entry : variables) {
        assign(environment, entry);
        names.append(name_in(entry)).push_back(' ');
    }
    set_variable(environment, batch::task_variables_variable, names);
    fit_openmp_to(slot.cpu_count, environment);
    batch::intercept_commands(environment);
}

void RankEnvironment::add_launchers_variables(Words& environment, Words& variables) const {
    for (const std::string& entry : own_) {
        if (name_in(entry) == "LD_PRELOAD") // may have what allot gave the launcher
            continue;
        if (batch::is_a_launchers(entry) || !find_variable(environment, name_in(entry)))
            assign(environment, entry);
        if (batch::is_a_launchers(entry))
            unset_variable(variables, name_in(entry));
    }
    unset_variable(environment, wire::worker_variable);
    // MPICH would take this for a sign of PMIx.
    if (find_variable(own_, "PMI_RANK") && !find_variable(own_, "PMIX_RANK"))
        unset_variable(variables, "PMIX_NAMESPACE");
    // Open MPI counts its own slots, and would have a rank that has its cores to itself yield them.
    unset_variable(environment, "OMPI_MCA_mpi_oversubscribe");
}

} // namespace allot::worker
