#include "tools/worker/rank_environment.hpp"

#include "matcher/text/words.hpp"
#include "tools/batch/variables.hpp"
#include "tools/gpus/numbers.hpp"
#include "tools/ranks/rank.hpp"
#include "tools/wire/contact.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

namespace allot::worker {
namespace {

using process::find_variable;
using process::set_variable;
using process::unset_variable;
using process::Words;

/// Holds the number of threads if allot chose it, so that a task's own tasks choose anew.
constexpr const char* chosen_threads_variable = "ALLOT_THREADS";

std::string_view name_in(std::string_view entry) {
    return entry.substr(0, entry.find('='));
}

void assign(Words& environment, const std::string& entry) {
    unset_variable(environment, name_in(entry));
    environment.push_back(entry);
}

std::vector<std::int64_t> cpus_in(const std::string& text) {
    const IdSet set = IdSet::parse(text);
    std::vector<std::int64_t> cpus;
    for (const auto [first, last] : set.ranges())
        for (std::int64_t cpu = first; cpu <= last; ++cpu)
            cpus.push_back(cpu);
    return cpus;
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

void describe_slot(const wire::StartRanks& start, const wire::RankSlot& slot, Words& environment) {
    for (const auto& [name, value] : gpus::with_numbers(slot.gpu_variables))
        set_variable(environment, name, value);
    set_variable(environment, "ALLOT_ID", start.allocation);
    set_variable(environment, "ALLOT_LABEL", slot.label);
    set_variable(environment, "ALLOT_RANK", std::to_string(slot.rank));
    set_variable(environment, "ALLOT_SIZE", std::to_string(start.size));
    fit_openmp_to(slot.cpu_count, environment);
}

} // namespace

Words RankEnvironment::of(const wire::StartRanks& start, const wire::RankSlot& slot) {
    const wire::RankProgram& program = start.programs.at(slot.program);
    Words environment = start.inherited.environment;
    for (const std::string& name : start.node_variables) {
        unset_variable(environment, name);
        if (const auto value = find_variable(own_, name))
            environment.push_back(name + "=" + *value);
    }
    set_variable(environment, "PWD", program.directory);
    if (!slot.cpuset.empty()) {
        if (start.size > 1)
            batch::forbid_singletons(environment);
        if (has_launcher_)
            add_launchers_variables(environment);
        else
            batch::confine_launchers(
                {cpus_in(slot.cpuset), slot.cpu_count, host_file(slot.cpu_count)}, environment);
        describe_slot(start, slot, environment);
    }
    for (const std::string& entry : program.variables)
        assign(environment, entry);
    return environment;
}

void RankEnvironment::add_launchers_variables(Words& environment) const {
    for (const std::string& entry : own_)
        if (batch::is_a_launchers(entry) || !find_variable(environment, name_in(entry)))
            assign(environment, entry);
    unset_variable(environment, wire::worker_variable);
    // Open MPI counts its own slots, and would have a rank that has its cores to itself yield them.
    unset_variable(environment, "OMPI_MCA_mpi_oversubscribe");
}

/// It lives in memory, and so goes with the worker.
std::string RankEnvironment::host_file(std::int64_t lines) {
    process::Descriptor& file = host_files_[lines];
    if (!file.is_open()) {
        file = process::Descriptor{
            process::checked(memfd_create("hosts", MFD_CLOEXEC), "memfd_create")};
        const std::string line = ranks::name_of_this_host() + '\n';
        for (std::int64_t count = 0; count < lines; ++count)
            process::checked(write(file.get(), line.data(), line.size()),
                             "cannot write a host file");
    }
    return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
}

} // namespace allot::worker
