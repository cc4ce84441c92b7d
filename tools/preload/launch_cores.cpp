#include "tools/preload/launch_cores.hpp"

#include "include/allot.h"
#include "matcher/text/words.hpp"
#include "tools/preload/environment.hpp"
#include "tools/process/cpu_claim.hpp"
#include "tools/process/environment.hpp"
#include "tools/process/files.hpp"
#include "tools/process/host_name.hpp"
#include "tools/ranks/rank.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace allot::preload {
namespace {

constexpr const char* launch_name = "allot.launch";
constexpr const char* launch_label = "launch";

IdSet core_of(std::int64_t cpu) {
    IdSet core = IdSet::parse(process::first_line_in(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)));
    core.add(cpu);
    return core;
}

/// PRRTE ends a job's name with its number, and Open MPI 4 has that in the name's last 16 bits.
bool is_first_job(const std::string& nspace) {
    return nspace.ends_with("@1") || (to_integer(nspace).value_or(0) & 0xffff) == 1;
}

/// Ranks that share a socket use only a core for each of their threads, and leave the rest idle.
Bindings cores_in_use(const Bindings& bound) {
    const std::string threads = process::variable("OMP_NUM_THREADS");
    const std::int64_t count = to_integer(threads.substr(0, threads.find(','))).value_or(1);
    Bindings used;
    IdSet taken;
    for (const auto& [rank, cpus] : bound) {
        std::int64_t left = count;
        for (const std::int64_t cpu : cpus.ids()) {
            if (!taken.contains(cpu) && left-- > 0) {
                taken.add(core_of(cpu));
                used[rank].add(core_of(cpu));
            }
        }
        used.try_emplace(rank, cpus);
    }
    return used;
}

/// Where each CPU of `cores` goes: to its counterpart in a spare core, as long as there are any.
std::map<std::int64_t, std::int64_t> counterparts(const std::set<IdSet>& cores,
                                                  const std::vector<IdSet>& spares) {
    std::map<std::int64_t, std::int64_t> places;
    auto core = cores.begin();
    for (auto spare = spares.begin(); spare != spares.end() && core != cores.end(); ++spare) {
        const std::vector<std::int64_t> targets = spare->ids();
        for (std::size_t thread = 0; const std::int64_t cpu : (core++)->ids())
            places[cpu] = targets[thread++ % targets.size()];
    }
    return places;
}

/// The new CPUs of each rank that lacks some. One that would have none stays where it is.
Bindings moved_to(const Bindings& bound, const IdSet& held,
                  const std::map<std::int64_t, std::int64_t>& places) {
    Bindings moved;
    for (const auto& [rank, cpus] : bound) {
        IdSet own;
        for (const std::int64_t cpu : cpus.ids())
            if (held.contains(cpu) || places.contains(cpu))
                own.add(held.contains(cpu) ? cpu : places.at(cpu));
        if (!own.empty() && own != cpus)
            moved[rank] = own;
    }
    return moved;
}

} // namespace

bool pins_ranks(std::string_view option) {
    constexpr std::array marks{"rankfile", "rank_file", "pe-list",
                               "cpu-list", "cpu-set",   "slot-list"};
    const std::string text = lower_case(option);
    return text == "-rf" || std::ranges::any_of(marks, [&](const char* mark) {
               return text.find(mark) != std::string::npos;
           });
}

bool command_line_pins_ranks() {
    return std::ranges::any_of(process::words_in(process::text_in("/proc/self/cmdline")),
                               pins_ranks);
}

void LaunchCores::set_aside(const std::string& nspace, Bindings bindings) {
    // A spawned job looks unbound too, but runs on slots that are held already.
    if (cpus_of(bindings).empty() && is_first_job(nspace) &&
        !process::variable(in_job_variable).empty()) {
        for (auto& [rank, cpus] : bindings)
            cpus = process::allowed_cpus();
        return authority_.started(proc_named(nspace, PMIX_RANK_WILDCARD),
                                  cpus_of(cores_in_use(bindings)).text());
    }
    if (!process::variable(default_binding_variable).empty())
        bindings = cores_in_use(bindings);
    const IdSet cpus = cpus_of(bindings);
    authority_.started(proc_named(nspace, PMIX_RANK_WILDCARD), cpus.text());
    const std::scoped_lock lock{mutex_};
    if (!cpus.empty())
        jobs_[nspace].bound = std::move(bindings);
}

void LaunchCores::move_if_taken(const pmix_proc_t& rank, process::Words& environment) {
    const std::scoped_lock lock{mutex_};
    const auto found = jobs_.find(rank.nspace);
    if (found == jobs_.end())
        return;
    JobCores& job = found->second;
    if (!job.moved)
        job.moved = find_moves(rank.nspace, job.bound);
    // shim.c's execve takes it out again.
    if (const auto cpus = job.moved->find(rank.rank); cpus != job.moved->end())
        environment.insert(environment.begin(),
                           fmt::format("ALLOT_WRAP_MOVE_TO={}", joined(cpus->second.ids(), ",")));
}

void LaunchCores::forget(const std::string& nspace) {
    const std::scoped_lock lock{mutex_};
    jobs_.erase(nspace);
}

Bindings LaunchCores::find_moves(const std::string& nspace, const Bindings& bound) {
    IdSet held;
    for (const IdSet& core : slots_here(
             {{PMIX_ALLOC_REQ_ID, launch_name}, {PMIX_NSPACE, authority_.listed_name(nspace)}}))
        held.add(core);
    std::set<IdSet> taken;
    for (const std::int64_t cpu : cpus_of(bound).ids())
        if (!held.contains(cpu))
            taken.insert(core_of(cpu));

    const pmix_proc_t job = Requests::on_behalf_of(proc_named(nspace, 0));
    std::vector<IdSet> spares;
    // Ask for all that are missing, and for ever fewer at once when that fails.
    for (std::size_t count = taken.size(); count > 0;
         count = std::min(count, taken.size() - spares.size())) {
        const pmix::Reply grant =
            requests_.allocate_now(job, PMIX_ALLOC_NEW,
                                   {{PMIX_ALLOC_REQ_ID, launch_name},
                                    {ALLOT_LABEL, launch_label},
                                    {ALLOT_EPHEMERAL, true},
                                    {PMIX_IMMEDIATE, true},
                                    {PMIX_ALLOC_NODE_LIST, process::short_host_name()},
                                    {PMIX_NUM_SLOTS, std::uint64_t{count}}});
        const std::vector<IdSet> cores =
            grant.ok() ? slots_here({{PMIX_ALLOC_ID, grant.text(PMIX_ALLOC_ID)}})
                       : std::vector<IdSet>{};
        spares.insert(spares.end(), cores.begin(), cores.end());
        if (cores.empty())
            count /= 2;
    }
    if (spares.size() < taken.size())
        warn(fmt::format("{} has too few free cores for this job, which lacks {}; ranks that have "
                         "none share those of others",
                         process::short_host_name(), taken.size() - spares.size()));

    Bindings moved = moved_to(bound, held, counterparts(taken, spares));
    if (!moved.empty()) {
        // So that a restarted allotd sets aside the cores that are really in use.
        std::ranges::for_each(spares, [&](const IdSet& core) { held.add(core); });
        authority_.started(proc_named(nspace, PMIX_RANK_WILDCARD), held.text());
    }
    return moved;
}

std::vector<IdSet> LaunchCores::slots_here(InfoArray allocation) {
    const pmix::Reply answer = requests_.query_now(ALLOT_QUERY_SLOTS, std::move(allocation));
    std::vector<IdSet> cores;
    if (answer.ok())
        for (const ranks::Rank& slot : ranks::ranks_on(answer.text(ALLOT_QUERY_SLOTS)))
            if (ranks::is_this_host(slot.node) && !slot.cpus.empty())
                cores.push_back(slot.cpus);
    return cores;
}

} // namespace allot::preload
